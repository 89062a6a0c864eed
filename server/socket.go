package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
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

	// stalled runs each write that has to wait for the client.
	stalled func(write func())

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
	s := &socket{duplex: d, raw: raw, hold: hold, maxBacklog: busyInput, stalled: func(write func()) { write() }}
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
	n, err := s.writeBlocking(rest)
	return len(p) - len(rest) + n, err
}

// writeBlocking writes what the kernel would not take at once, and reads ahead meanwhile.
func (s *socket) writeBlocking(p []byte) (written int, err error) {
	stop := s.readAhead()
	defer stop()
	// Writing in steps tells a client that reads slowly from one that has stopped.
	const step = 256 << 10
	for written < len(p) && err == nil {
		var n int
		s.stalled(func() { n, err = s.duplex.Write(p[written:min(len(p), written+step)]) })
		written += n
	}
	return written, err
}

// readAhead fills the backlog until it is stopped.
func (s *socket) readAhead() (stop func()) {
	var stopped atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !stopped.Load() {
			// Any other error comes up again once the backlog is used up.
			if err := s.readChunk(); err != nil && !s.resumesAfter(err) {
				return
			}
		}
	}()
	return func() {
		stopped.Store(true)
		s.interrupt()
		<-done
		s.resume()
	}
}

func (s *socket) readChunk() error {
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
	s.hold(n, s.backlogLen > s.maxBacklog)
	return err
}

// interrupt makes reads fail until resume. Any goroutine may call it. Setting
// a deadline fails only on a closed socket, where reads fail too.
func (s *socket) interrupt() { _ = s.SetReadDeadline(time.Unix(0, 1)) }

// resume lets reads wait again, unless the socket is winding down.
func (s *socket) resume() bool {
	_ = s.SetReadDeadline(time.Time{})
	if s.leaving.Load() {
		s.interrupt()
		return false
	}
	return true
}

// resumesAfter reports whether a read failed only because it was interrupted,
// and the next one may wait again.
func (s *socket) resumesAfter(err error) bool {
	return errors.Is(err, os.ErrDeadlineExceeded) && s.resume()
}

// windDown ends reading now, and writing soon. Any goroutine may call it.
func (s *socket) windDown() {
	s.leaving.Store(true)
	s.interrupt()
	_ = s.SetWriteDeadline(time.Now().Add(closeTimeout))
}

// unread reports whether the client has sent something that was not handed
// out. It may use up a byte of that.
func (s *socket) unread() bool {
	n := 0
	_ = s.raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), make([]byte, 1)) }) // a closed socket has nothing
	return n > 0 || len(s.backlog) > 0
}

// drain discards input until the client closes, or for closeTimeout.
func (s *socket) drain() {
	for end := time.Now().Add(closeTimeout); time.Now().Before(end); {
		_ = s.SetReadDeadline(end)
		if _, err := io.Copy(io.Discard, s); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}

// hangUp makes every read and write fail. Any goroutine may call it.
func (s *socket) hangUp() { _ = s.Close() }
