// Inprocess measures a node without its sockets, for the row of package bench
// that compares two cores with one.
//
// Each session parses and runs batches of INCR on keys of its own, as a
// connection would. It prints thousands of requests a second and microseconds of CPU per
// request as a JSON array, once the keys are seen to hold every hit.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/node"
	"seep/internal/node/governor"
)

const keys = 100_000

func main() {
	log.SetFlags(0)
	cores := flag.Int("cores", 1, "cores to use")
	sessions := flag.Int("sessions", 50, "sessions to run")
	pipeline := flag.Int("pipeline", 16, "requests in a batch")
	duration := flag.Duration("time", time.Second, "how long to measure")
	port := flag.String("port", "", "a free `port` for the node, which gets no traffic")
	dir := flag.String("dir", "", "an empty `directory` for the node's data")
	flag.Parse()

	if *cores < 1 || *cores > runtime.NumCPU() {
		log.Fatalf("cannot use %d cores of %d", *cores, runtime.NumCPU())
	}
	runtime.GOMAXPROCS(*cores)
	n, err := start(*port, *dir)
	if err != nil {
		log.Fatal(err)
	}
	figures, err := measure(n, *sessions, *pipeline, *duration)
	if err := errors.Join(err, n.Stop()); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(figures); err != nil {
		log.Fatal(err)
	}
}

// start runs a node as the seep command would, with its defaults.
func start(port, dir string) (*node.Node, error) {
	settings, _, err := config.Load([]string{"--bind", "127.0.0.1", "--port", port, "--dir", dir}, nil)
	if err != nil {
		return nil, err
	}
	n, err := node.Start(node.Options{Settings: config.NewLive(settings), Clock: clock.System, Logger: slog.Default()})
	if err == nil {
		go governor.Run(context.Background(), n.Held)
	}
	return n, err
}

func measure(n *node.Node, sessions, pipeline int, d time.Duration) ([]float64, error) {
	callers := make([]*caller, sessions)
	for i := range callers {
		c, err := newCaller(n.Commands().Sessions, i*keys/sessions, (i+1)*keys/sessions, pipeline)
		if err != nil {
			return nil, err
		}
		defer c.session.Close()
		callers[i] = c
	}

	sent, errs := make([]int, sessions), make([]error, sessions)
	var running sync.WaitGroup
	began, cpuBefore := time.Now(), cpu()
	for i, c := range callers {
		running.Go(func() { sent[i], errs[i] = c.hitUntil(began.Add(d)) })
	}
	running.Wait()
	took, cpuUsed := time.Since(began), cpu()-cpuBefore

	var total float64
	for i, c := range callers {
		if err := errors.Join(errs[i], c.verify(sent[i])); err != nil {
			return nil, fmt.Errorf("session %d: %w", i, err)
		}
		total += float64(sent[i])
	}
	return []float64{total / took.Seconds() / 1000, cpuUsed.Seconds() * 1e6 / total}, nil
}

// cpu is the user and system time that this process has used.
func cpu() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for an unknown process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
