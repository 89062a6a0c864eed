package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// A table is one kind of measurement, and one table of the page.
type table struct {
	name          string   // in the page's markers
	columns       []string // what a sample holds; ratios compare the first
	lowerIsBetter bool
	rounds        func(asked int) int
	prepare       func(context.Context, *lab, side) (trial, error)
}

// A sample is what one round measured: a figure for each column of its table.
type sample []float64

// A side is one half of a comparison.
type side struct {
	product  *product
	load     *load
	pipeline int
}

// A trial is a side made ready for its rounds.
type trial struct {
	round  func() (sample, error)
	verify func(context.Context) error // after the last round; nil if each round checks itself
}

// A series is the samples of one side, or the reason why they do not count.
type series struct {
	side
	samples []sample
	err     error
}

// A result is a measured row.
type result struct {
	row
	series []*series // Seep's, then each peer's
	err    error
}

// sides lists Seep's side of the row, then those of the peers that are installed.
func (r row) sides(l *lab) []side {
	peers := r.peers
	if peers == nil {
		peers = []*product{redisServer, valkeyServer}
	}
	sides := []side{{cmp.Or(r.seep, seepServer), r.load, r.pipeline}}
	for _, p := range peers {
		if l.programs[p.program] != "" {
			sides = append(sides, side{p, cmp.Or(r.peerLoad, r.load), r.pipeline})
		}
	}
	return sides
}

func (b batch) measure(ctx context.Context, l *lab) []result {
	var results []result
	for _, t := range tables {
		var all []*series
		for _, r := range b {
			if r.table != t {
				continue
			}
			res := result{row: r}
			for _, s := range r.sides(l) {
				i := slices.IndexFunc(all, func(known *series) bool { return known.side == s })
				if i < 0 {
					i, all = len(all), append(all, &series{side: s})
				}
				res.series = append(res.series, all[i])
			}
			results = append(results, res)
		}
		t.interleave(ctx, l, all)
	}
	for i, res := range results {
		for _, s := range res.series {
			if s.err != nil {
				results[i].err = errors.Join(results[i].err, fmt.Errorf("%s: %w", s.product.name, s.err))
			}
		}
	}
	return results
}

// interleave gives every series one round before any gets the next, so that a
// slow spell of the machine falls on all alike. Each round starts one further on.
func (t *table) interleave(ctx context.Context, l *lab, all []*series) {
	trials := make([]trial, len(all))
	for i, s := range all {
		trials[i], s.err = t.prepare(ctx, l, s.side)
	}
	for round := range t.rounds(l.rounds) {
		for turn := range all {
			i := (round + turn) % len(all)
			if s := all[i]; s.err == nil {
				var got sample
				got, s.err = trials[i].round()
				s.samples = append(s.samples, got)
			}
		}
	}
	for i, s := range all {
		if s.err == nil && trials[i].verify != nil {
			s.err = trials[i].verify(ctx)
		}
	}
}

// halfAsMany is the rounds of a table whose every round takes many seconds.
func halfAsMany(asked int) int { return (asked + 1) / 2 }
