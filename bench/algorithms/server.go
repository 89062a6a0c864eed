package main

import (
	"errors"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/node"
)

// server is a Seep that stores nothing, and a client of it.
type server struct {
	*redis.Client
	clock *clock.Manual
	node  *node.Node
	dir   string
}

func startServer() (*server, error) {
	dir, err := os.MkdirTemp("", "seep")
	if err != nil {
		return nil, err
	}
	s, socket := &server{clock: clock.NewManual(time.Unix(1_800_000_000, 0)), dir: dir}, filepath.Join(dir, "socket")
	settings, _, err := config.Load([]string{"--port", "0", "--unixsocket", socket, "--dir", dir, "--appendonly", "no", "--save", ""}, nil)
	if err == nil {
		s.node, err = node.Start(node.Options{Settings: config.NewLive(settings), Clock: s.clock, Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s.Client = redis.NewClient(&redis.Options{Network: "unix", Addr: socket, MaxRetries: -1, ReadTimeout: time.Minute})
	return s, nil
}

func (s *server) stop() {
	if err := errors.Join(s.Close(), s.node.Stop(), os.RemoveAll(s.dir)); err != nil {
		log.Print(err)
	}
}

// nextHour moves the clock to the start of an hour at which earlier hits are long gone.
func (s *server) nextHour() {
	wall, _ := s.clock.Read()
	s.clock.Advance(2*time.Hour - time.Duration(wall)%time.Hour)
}
