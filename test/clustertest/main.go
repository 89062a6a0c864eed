package clustertest

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/node"
	"seep/persist/disk"
)

// skewVariable tells the test binary to be a node, and how wrong its wall clock is.
const skewVariable = "CLUSTERTEST_SKEW"

// delayVariable names the file in which a test says how much longer the syncs of a node take.
const delayVariable = "CLUSTERTEST_DELAY"

// Main is the TestMain of a package that starts clusters. A node is the test
// binary run again, so it needs no build, takes part in -race, and can be given
// a clock that is wrong.
func Main(m *testing.M) {
	text, isNode := os.LookupEnv(skewVariable)
	if !isNode {
		os.Exit(m.Run())
	}
	if err := serve(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(skewText string) error {
	skew, err := time.ParseDuration(skewText)
	if err != nil {
		return err
	}
	settings, _, err := config.Load(os.Args[1:], nil)
	if err != nil {
		return err
	}
	go func() {
		// The input ends with the test's process, however that ends.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	signalled := make(chan os.Signal, 1)
	signal.Notify(signalled, syscall.SIGTERM)
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: settings.LogLevel}))
	n, err := node.Start(node.Options{Settings: config.NewLive(settings), Clock: skewed(skew), Logger: logger, Version: "test", DiskHook: delaySync})
	if err != nil {
		return err
	}
	select {
	case <-signalled:
	case <-n.ShutdownAsked():
	}
	return n.Stop()
}

func delaySync(op disk.Op, _ string) error {
	if op != disk.OpSync {
		return nil
	}
	text, _ := os.ReadFile(os.Getenv(delayVariable)) // there is none until a test asks for a delay
	delay, _ := time.ParseDuration(string(text))
	time.Sleep(delay)
	return nil
}

type skewed time.Duration

func (s skewed) Read() (wall, steady int64) {
	wall, steady = clock.System.Read()
	return wall + int64(s), steady
}

func (skewed) Steady() time.Duration { return clock.System.Steady() }
