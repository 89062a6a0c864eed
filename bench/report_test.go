package main

import (
	"slices"
	"testing"
)

// measured makes a result from one sample for Seep, then for Redis and Valkey.
func measured(r row, samples ...sample) result {
	res := result{row: r}
	for i, s := range samples {
		p := []*product{seepServer, redisServer, valkeyServer}[i]
		res.series = append(res.series, &series{side: side{product: p}, samples: []sample{s}})
	}
	return res
}

func TestCellShowsMedianAndSpread(t *testing.T) {
	for want, samples := range map[string][]sample{
		"1234":      {{1234.4}},
		"0.0123":    {{0.01234}},
		"0":         {{0}, {0}},
		"100 ±15%":  {{120}, {90}, {100}},
		"2.50 ±60%": {{4}, {1}, {3}, {2}},
	} {
		if got := (&series{samples: samples}).cell(0); got != want {
			t.Errorf("%v: got %q, want %q", samples, got, want)
		}
	}
}

func TestGoalIsJudgedAgainstTheRightPeer(t *testing.T) {
	rates := []sample{{100, 0, 0, 2}, {50, 0, 0, 3}, {80, 0, 0, 1}}
	sizes := []sample{{60}, {100}, {90}}
	for _, c := range []struct {
		name    string
		table   *table
		goal    goal
		samples []sample
		want    []string // server, ratio, goal and verdict of each line that has a goal
	}{
		{"faster peer", throughput, goal{ratio: 1.5}, rates, []string{"Valkey", "1.25", "≥ 1.5", "short"}},
		{"exactly met", throughput, goal{ratio: 1.25}, rates, []string{"Valkey", "1.25", "≥ 1.25", "met"}},
		{"named peer", throughput, goal{ratio: 1.5, against: redisServer}, rates, []string{"Redis", "2.00", "≥ 1.5", "met"}},
		{"more CPU", throughput, goal{ratio: 1, lessCPU: true}, rates, []string{"Valkey", "1.25", "≥ 1 and less CPU", "short"}},
		{"less CPU", throughput, goal{ratio: 1, lessCPU: true}, rates[:2], []string{"Redis", "2.00", "≥ 1 and less CPU", "met"}},
		{"smaller peer", memory, goal{ratio: 0.65}, sizes, []string{"Valkey", "0.67", "≤ 0.65", "short"}},
		{"small enough", memory, goal{ratio: 0.65}, sizes[:2], []string{"Redis", "0.60", "≤ 0.65", "met"}},
		{"no goal", memory, goal{}, sizes, nil},
		{"no peer", memory, goal{ratio: 1}, sizes[:1], nil},
	} {
		var got []string
		for _, l := range measured(row{table: c.table, goal: c.goal}, c.samples...).lines() {
			if l[len(l)-1] != "" {
				got = slices.Concat(got, l[1:2], l[len(l)-3:])
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
