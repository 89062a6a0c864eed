package transport

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// lossy is a connection whose writes can be lost or slow.
type lossy struct {
	net.Conn
	lost    atomic.Bool
	perByte time.Duration
	writes  atomic.Int64
}

func (c *lossy) Write(p []byte) (int, error) {
	const packet = 64 << 10
	c.writes.Add(1)
	for sent := 0; sent < len(p) && !c.lost.Load(); sent += packet {
		part := p[sent:min(sent+packet, len(p))]
		time.Sleep(time.Duration(len(part)) * c.perByte)
		if _, err := c.Conn.Write(part); err != nil {
			return sent, err
		}
	}
	return len(p), nil
}

// watched runs a test with a caller whose patience is a second. Each call takes ten.
func watched(t *testing.T, perByte time.Duration, test func(t *testing.T, caller *Caller, near, far *lossy)) (err error) {
	synctest.Test(t, func(t *testing.T) {
		a, b := net.Pipe()
		near, far := &lossy{Conn: a, perByte: perByte}, &lossy{Conn: b, perByte: perByte}
		caller := NewCaller()
		caller.Watch(time.Second)
		var ends sync.WaitGroup
		ends.Go(func() {
			_ = newConn(far, time.Hour).Answer(t.Context(), func(message []byte) []byte {
				time.Sleep(10 * time.Second)
				return message
			})
		})
		ends.Go(func() {
			err = caller.Run(newConn(near, time.Hour))
			caller.End()
		})
		test(t, caller, near, far)
		near.Close()
		ends.Wait()
	})
	return err
}

func TestWatchEndsAConnectionThatIsLostOneWay(t *testing.T) {
	for _, outward := range []bool{true, false} {
		err := watched(t, 0, func(t *testing.T, caller *Caller, near, far *lossy) {
			await := caller.Send([]byte("call"))
			time.Sleep(3 * time.Second)
			near.lost.Store(outward)
			far.lost.Store(!outward)
			cut := time.Now()
			if answer, sent := await(); answer != nil || !sent || time.Since(cut) > 1500*time.Millisecond {
				t.Errorf("outward %v: got %q, %v after %v", outward, answer, sent, time.Since(cut))
			}
		})
		if !errors.Is(err, errSilent) {
			t.Errorf("outward %v: the connection ended with %v", outward, err)
		}
	}
}

func TestWatchBearsWithSlowCallsAndIsQuietWhenIdle(t *testing.T) {
	_ = watched(t, time.Microsecond, func(t *testing.T, caller *Caller, near, _ *lossy) {
		const size = 3 << 20 // three seconds each way
		if answer, _ := caller.Send(make([]byte, size))(); len(answer) != size {
			t.Errorf("got %d bytes", len(answer))
		}
		time.Sleep(time.Second)
		before := near.writes.Load()
		time.Sleep(time.Minute)
		if n := near.writes.Load() - before; n != 0 {
			t.Errorf("an idle caller made %d writes", n)
		}
	})
}
