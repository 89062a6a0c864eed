package main

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"sync"

	"seep/internal/config"
)

// newLogger returns a logger that follows the settings loglevel and log-format.
func newLogger(out io.Writer, live *config.Live) *slog.Logger {
	return slog.New(slog.NewMultiHandler(
		slog.NewTextHandler(out, &slog.HandlerOptions{Level: formatLevel{live: live}}),
		slog.NewJSONHandler(out, &slog.HandlerOptions{Level: formatLevel{live: live, json: true}, ReplaceAttr: asText}),
	))
}

// formatLevel is the level of one format's handler, which is silent while the log has the other format.
type formatLevel struct {
	live *config.Live
	json bool
}

func (f formatLevel) Level() slog.Level {
	s := f.live.Current()
	if f.json != (s.LogFormat == "json") {
		return math.MaxInt32
	}
	return s.LogLevel
}

// asText has JSON show an address, an ID or a duration as the text format does.
func asText(_ []string, a slog.Attr) slog.Attr {
	if text, ok := a.Value.Any().(fmt.Stringer); ok && a.Value.Kind() != slog.KindTime {
		return slog.String(a.Key, text.String())
	}
	return a
}

// logFile appends to whichever file is at a path, so the log follows a rotation.
type logFile struct {
	path string

	mu     sync.Mutex
	file   *os.File
	opened os.FileInfo
}

// reopen opens the path, unless that still leads to the open file. After an error that file stays in use.
func (l *logFile) reopen() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if current, err := os.Stat(l.path); err == nil && os.SameFile(current, l.opened) {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return fmt.Errorf("logfile: %w", err)
	}
	if l.file != nil {
		_ = l.file.Close() // nothing is buffered
	}
	l.file = file
	l.opened, _ = file.Stat() // without it, the next line opens the path again
	return nil
}

func (l *logFile) Write(line []byte) (int, error) {
	_ = l.reopen() // a line in the old file is better than none
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Write(line)
}
