package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"seep/clock"
	"seep/config"
	"seep/node"
	"seep/node/governor"
)

// serve runs the server until it is told to stop.
func serve(args []string) error {
	settings, notices, err := config.Load(args, os.Environ())
	if err != nil {
		return err
	}
	live := config.NewLive(settings)
	logger, err := newLogger(live)
	if err != nil {
		return err
	}
	logger.Info("starting Seep", "version", version, "pid", os.Getpid())
	for _, notice := range notices {
		logger.Warn(notice)
	}

	signalled, stopSignals := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stopSignals()
	n, err := node.Start(node.Options{Settings: live, Clock: clock.System, Logger: logger, Version: version})
	if err != nil {
		return err
	}
	go governor.Run(signalled, n.Held)
	if path := settings.PidFile; path != "" {
		// As in Redis, whose stock file names a place that only root can write to.
		if err := os.WriteFile(path, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
			logger.Warn("cannot write the pidfile", "error", err)
		} else {
			defer func() { _ = os.Remove(path) }() // a stale one is overwritten at the next start
		}
	}

	select {
	case <-signalled.Done():
		logger.Info("stopping", "cause", context.Cause(signalled))
	case <-n.ShutdownAsked():
		logger.Info("stopping")
	}
	return n.Stop()
}

func newLogger(live *config.Live) (*slog.Logger, error) {
	out := os.Stderr
	if path := live.Current().LogFile; path != "" {
		var err error
		if out, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640); err != nil {
			return nil, fmt.Errorf("logfile: %w", err)
		}
	}
	level := new(slog.LevelVar)
	level.Set(live.Current().LogLevel)
	live.OnChange(func(s *config.Settings) { level.Set(s.LogLevel) })
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})), nil
}
