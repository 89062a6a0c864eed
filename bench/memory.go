package main

import (
	"context"
	"math"
	"time"
)

var memory = &table{
	name:          "memory",
	columns:       []string{"Bytes per key"},
	lowerIsBetter: true,
	rounds:        func(int) int { return 1 },
	prepare:       prepareMemory,
}

// settling outlasts the time that the peers' allocator takes to give freed
// pages back. Without it, the server that was filled last looks larger.
const settling = 20 * time.Second

func prepareMemory(ctx context.Context, l *lab, s side) (trial, error) {
	f, err := l.fixture(ctx, s)
	if err != nil {
		return trial{}, err
	}
	round := func() (sample, error) {
		var growth float64
		err := await(ctx, "resident memory to settle", time.Second, func() (bool, error) {
			rss, err := f.rss(ctx)
			earlier := growth
			growth = float64(rss) - float64(f.emptyRSS)
			return time.Since(f.filled) > settling && math.Abs(growth-earlier) < growth/500, err
		})
		return sample{growth / float64(f.keys)}, err
	}
	return trial{round, f.verify}, nil
}
