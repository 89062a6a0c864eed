package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestThePageShowsTodaysDecisions(t *testing.T) {
	page, err := os.ReadFile("../../" + pagePath)
	if err != nil {
		t.Fatal(err)
	}
	s, err := startServer()
	if err != nil {
		t.Fatal(err)
	}
	defer s.stop()
	trace := burstyTrace()
	results, err := compare(s, trace)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if row := r.decisionCells(len(trace)); !strings.Contains(string(page), row) {
			t.Errorf("%s lacks %s; run make pictures", pagePath, row)
		}
	}
}

func TestDecisionsAreJudgedByARollingWindow(t *testing.T) {
	var r result
	for range limit + 1 {
		r.record(0, true)
	}
	r.record(period-time.Nanosecond, false)
	r.record(period, false)
	if r.wronglyAllowed != 1 || r.wronglyDenied != 1 || r.peak != limit+1 {
		t.Errorf("got %d allowed wrongly, %d denied wrongly and a peak of %d", r.wronglyAllowed, r.wronglyDenied, r.peak)
	}
}
