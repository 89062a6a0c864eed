package server

import (
	"fmt"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// socket is a connection that goes on reading while a write is stuck. A
// client that writes all of its requests before it reads a reply would
// otherwise wait for the server as the server waits for it. Holding its
// requests costs what it sent; holding their replies could cost far more.
type socket struct {
	duplex
	raw     syscall.RawConn
	leaving atomic.Bool

	backlog    [][]byte // read ahead, and not yet handed out
	backlogLen int64
	maxBacklog int64
	hold       func(change int, overflow bool)

	// The write in progress. These are fields so that it allocates nothing.
	unsent  []byte
	trySend func(fd uintptr) bool
}

// duplex is a TCP or Unix connection.
type duplex interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

func newSocket(nc net.Conn, hold func(change int, overflow bool)) (*socket, error) {
	d, ok := nc.(duplex)
	if !ok {
		return nil, fmt.Errorf("%T is not a socket", nc)
	}
	raw, err := d.SyscallConn()
	s := &socket{duplex: d, raw: raw, hold: hold, maxBacklog: busyInput}
	s.trySend = func(fd uintptr) bool {
		// An error comes up again in the blocking write that follows.
		if n, err := syscall.Write(int(fd), s.unsent); err == nil {
			s.unsent = s.unsent[n:]
		}
		return true
	}
	return s, err
}

func (s *socket) Read(p []byte) (int, error) {
	if len(s.backlog) == 0 {
		return s.duplex.Read(p)
	}
	n := copy(p, s.backlog[0])
	if s.backlog[0] = s.backlog[0][n:]; len(s.backlog[0]) == 0 {
		s.backlog[0], s.backlog = nil, s.backlog[1:]
	}
	s.backlogLen -= int64(n)
	s.hold(-n, false)
	return n, nil
}

func (s *socket) Write(p []byte) (int, error) {
	s.unsent = p
	err := s.raw.Write(s.trySend)
	rest := s.unsent
	if s.unsent = nil; err != nil || len(rest) == 0 {
		return len(p) - len(rest), err
	}
	stop := s.readAhead()
	defer stop()
	n, err := s.duplex.Write(rest)
	return len(p) - len(rest) + n, err
}

// readAhead fills the backlog until it is stopped.
func (s *socket) readAhead() (stop func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for s.readChunk() {
			continue
		}
	}()
	// Setting a deadline fails only on a closed socket, where reads fail too.
	return func() {
		_ = s.SetReadDeadline(time.Unix(0, 1))
		<-done
		_ = s.SetReadDeadline(time.Time{})
		if s.leaving.Load() {
			s.windDown()
		}
	}
}

// readChunk adds to the backlog. An error comes up again once that is used up.
func (s *socket) readChunk() bool {
	const chunkSize = 16 << 10
	var chunk []byte
	if last := len(s.backlog) - 1; last >= 0 && len(s.backlog[last]) < cap(s.backlog[last]) {
		chunk, s.backlog = s.backlog[last], s.backlog[:last]
	} else {
		chunk = make([]byte, 0, chunkSize)
	}
	n, err := s.duplex.Read(chunk[len(chunk):cap(chunk)])
	if chunk = chunk[:len(chunk)+n]; len(chunk) > 0 {
		s.backlog = append(s.backlog, chunk)
	}
	s.backlogLen += int64(n)
	overflow := s.backlogLen > s.maxBacklog
	s.hold(n, overflow)
	return err == nil && !overflow
}

// windDown ends reading now, and writing soon.
func (s *socket) windDown() {
	s.leaving.Store(true)
	_ = s.SetReadDeadline(time.Unix(0, 1))
	_ = s.SetWriteDeadline(time.Now().Add(farewell))
}

// hangUp makes every read and write fail. Any goroutine may call it.
func (s *socket) hangUp() { _ = s.Close() }
