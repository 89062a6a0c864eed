package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"seep/internal/slot"
)

var (
	clusterThroughput = &table{
		name:    "cluster-throughput",
		columns: throughput.columns,
		rounds:  throughput.rounds,
		prepare: prepareClusterThroughput,
	}
	clusterIdle = &table{
		name:          "cluster-idle",
		columns:       []string{"% of a core, all nodes"},
		lowerIsBetter: true,
		rounds:        halfAsMany,
		prepare:       prepareIdle,
	}
	failover = &table{
		name:          "failover",
		columns:       []string{"Seconds, kill -9", "Seconds, SIGSTOP"},
		lowerIsBetter: true,
		rounds:        halfAsMany,
		prepare:       prepareFailover,
	}
)

// prepareClusterThroughput fails a side that loses a request or holds an election under the load.
func prepareClusterThroughput(ctx context.Context, l *lab, s side) (trial, error) {
	f, err := l.fleet(ctx, s.product)
	if err != nil {
		return trial{}, err
	}
	epochs, epochErr := f.epochs(ctx)
	drive := func(n int) (sample, error) {
		before, beforeErr := f.cpu(ctx)
		argv := cmd("%s --csv --cluster -h 127.0.0.1 -p %s -c %d -n %d -P %d -r %d INCR %s{tag}:__rand_int__",
			l.benchmark, f.nodes[0].port, connections, n, s.pipeline, s.load.keys, keyPrefix)
		if s.product == seepPlain {
			argv = cmd("%s --csv -h 127.0.0.1 -p %s -c %d -n %d -P %d -r %d INCR %s__rand_int__",
				l.benchmark, f.plainPort, connections, n, s.pipeline, s.load.keys*slot.Count, keyPrefix)
		}
		printed, err := output(ctx, argv...)
		if err != nil {
			return nil, err
		}
		f.requests += int64(n)
		after, afterErr := f.cpu(ctx)
		got, parseErr := parseBenchmark(printed[max(strings.Index(printed, `"test"`), 0):])
		return append(got, (after-before)*1e6/float64(n)), errors.Join(beforeErr, afterErr, parseErr)
	}
	warm, err := drive(200 * connections * s.pipeline)
	if err := errors.Join(epochErr, err); err != nil {
		return trial{}, err
	}
	// In cluster mode redis-benchmark notices the end only four times a second.
	round := func() (sample, error) { return drive(requestsFor(4*l.duration, warm[0]*1000, s.pipeline)) }
	verify := func(ctx context.Context) error {
		now, epochErr := f.epochs(ctx)
		sum, sumErr := f.sum(ctx)
		if err := errors.Join(epochErr, sumErr); err != nil || now == epochs && sum == f.requests {
			return err
		}
		return fmt.Errorf("the keys hold %d hits, want %d; the epochs went from %sto %s", sum, f.requests, epochs, now)
	}
	return trial{round, verify}, nil
}

func prepareIdle(ctx context.Context, l *lab, s side) (trial, error) {
	const watch = 5 * time.Second
	f, err := l.fleet(ctx, s.product)
	return trial{round: func() (sample, error) {
		before, beforeErr := f.cpu(ctx)
		time.Sleep(watch)
		after, afterErr := f.cpu(ctx)
		return sample{100 * (after - before) / watch.Seconds()}, errors.Join(beforeErr, afterErr)
	}}, err
}

func prepareFailover(ctx context.Context, l *lab, s side) (trial, error) {
	f, err := l.fleet(ctx, s.product)
	return trial{round: func() (got sample, err error) {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
			took, err := f.failOver(ctx, signal)
			if err != nil {
				return nil, err
			}
			got = append(got, took.Seconds())
		}
		return got, nil
	}}, err
}

// failOver returns the time from the loss of the node that serves slot 0 until
// the others have accepted a write to every part of the slots.
func (f *fleet) failOver(ctx context.Context, signal syscall.Signal) (time.Duration, error) {
	const parts = 16
	accepts := func(n int) func(*server) bool {
		return func(s *server) bool { return s.client.IncrBy(ctx, slot.Tag(n), 0).Err() == nil }
	}
	i := slices.IndexFunc(f.nodes, accepts(0))
	if i < 0 {
		return 0, errors.New("no node serves slot 0")
	}
	victim, others := f.nodes[i], slices.Delete(slices.Clone(f.nodes), i, i+1)
	start := time.Now()
	if err := victim.process.SendSignalWithContext(ctx, signal); err != nil {
		return 0, err
	}
	for n := 0; n < slot.Count; n += slot.Count / parts {
		written := func() (bool, error) { return slices.ContainsFunc(others, accepts(n)), nil }
		if err := await(ctx, "a write to be accepted", 5*time.Millisecond, written); err != nil {
			return 0, err
		}
	}
	took := time.Since(start)
	victim.kill()
	if err := victim.launch(ctx); err != nil {
		return 0, err
	}
	return took, f.settle(ctx)
}
