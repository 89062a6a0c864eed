package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
)

// cores is the throughput of a node without its sockets, which leaves every core to the node.
var cores = &table{
	name:    "cores",
	columns: []string{"1000 req/s", "CPU µs/req"},
	rounds:  throughput.rounds,
	prepare: prepareCores,
}

var (
	seepOnOneCore  = &product{name: "Seep, one core", program: "Seep"}
	seepOnTwoCores = &product{name: "Seep, two cores", program: "Seep"}
)

func prepareCores(ctx context.Context, l *lab, s side) (trial, error) {
	program := filepath.Join(l.dir, "inprocess")
	if _, err := output(ctx, "go", "build", "-o", program, "seep/bench/inprocess"); err != nil {
		return trial{}, err
	}
	n := 1
	if s.product == seepOnTwoCores {
		n = 2
	}
	round := func() (sample, error) {
		dir, dirErr := os.MkdirTemp(l.dir, "data-")
		port, portErr := l.freePort()
		if err := errors.Join(dirErr, portErr); err != nil {
			return nil, err
		}
		argv := append(l.pin(n, program), cmd("-cores %d -pipeline %d -time %v -port %s -dir", n, s.pipeline, l.duration, port)...)
		printed, err := output(ctx, append(argv, dir)...)
		if err != nil {
			return nil, err
		}
		var got sample
		err = json.Unmarshal([]byte(printed), &got)
		return got, errors.Join(err, os.RemoveAll(dir))
	}
	return trial{round: round}, nil
}
