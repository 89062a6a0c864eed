package cluster

import (
	"strings"
	"testing"
	"time"
)

func TestPaceOfADisk(t *testing.T) {
	const tick = 100 * time.Millisecond
	for _, c := range []struct {
		name   string
		writes []int  // how many ticks each takes
		want   string // the pace after each: prompt, late or slow
	}{
		{"quick writes", []int{0, 0, 3, 4}, "pppp"},
		{"hiccups", []int{10, 0, 10, 0}, "lplp"},
		{"one very long write", []int{20, 0, 0, 0}, "sssp"},
		{"late writes in a row", []int{7, 7, 7}, "lls"},
		{"a disk that is quick now and then", []int{20, 0, 0, 7, 0, 0}, "ssssss"},
	} {
		var d diskTimer
		var got strings.Builder
		now := 1
		for _, ticks := range c.writes {
			began := now
			for now++; now <= began+ticks; now++ {
				d.observe(now, tick, true, began)
			}
			d.observe(now, tick, false, began)
			got.WriteByte("pls"[d.pace])
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got.String(), c.want)
		}
		if tested := d.wantsTest(now + lateTestTicks); tested == (d.pace == pacePrompt) {
			t.Errorf("%s: with pace %d, wantsTest is %v", c.name, d.pace, tested)
		}
	}
}
