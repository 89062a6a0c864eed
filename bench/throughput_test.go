package main

import (
	"slices"
	"testing"
	"time"
)

const (
	csvHeader = `"test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms","p99_latency_ms","max_latency_ms"` + "\n"
	csvLine   = `"set a ["x","y"]","727250.00","0.988","0.320","1.007","1.263","1.359","1.519"` + "\n"
)

func TestParseBenchmark(t *testing.T) {
	got, err := parseBenchmark(csvHeader + csvLine)
	if want := (sample{727.25, 1.007, 1.359}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	for _, bad := range []string{"", csvHeader, csvLine, `"SET","72727.27"`, csvHeader + `"a","fast","1","1","1","1","1","1"`} {
		if got, err := parseBenchmark(bad); err == nil {
			t.Errorf("%q: got %v, want an error", bad, got)
		}
	}
}

func FuzzParseBenchmark(f *testing.F) {
	f.Add(csvLine)
	f.Fuzz(func(t *testing.T, line string) {
		if got, err := parseBenchmark(csvHeader + line); err == nil && len(got) != cpuColumn {
			t.Errorf("got %v", got)
		}
	})
}

func TestRequestsComeInWholePipelines(t *testing.T) {
	if got := requestsFor(2*time.Second, 50_000, 128); got != 781*128 {
		t.Errorf("two seconds: got %d", got)
	}
	if got := requestsFor(time.Millisecond, 10, 16); got != connections*16 {
		t.Errorf("too short to use every connection: got %d", got)
	}
}
