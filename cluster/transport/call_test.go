package transport

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// connected returns a caller whose calls go to answer, and the connection that they go on.
func connected(leaving context.Context, t *testing.T, answer func([]byte) []byte) (*Caller, net.Conn) {
	near, far := net.Pipe()
	caller := NewCaller()
	var ends sync.WaitGroup
	ends.Go(func() { _ = newConn(far, time.Minute).Answer(leaving, answer) })
	ends.Go(func() {
		_ = caller.Run(newConn(near, time.Minute))
		caller.End()
	})
	t.Cleanup(func() { near.Close(); ends.Wait() })
	return caller, near
}

func TestCallsDoNotWaitForEachOther(t *testing.T) {
	release := make(chan struct{})
	caller, _ := connected(t.Context(), t, func(message []byte) []byte {
		if string(message) == "slow" {
			<-release
		}
		return message
	})
	slow, big := caller.Send([]byte("slow")), bytes.Repeat([]byte("0123456789"), MaxFrame/8)
	if got, _ := caller.Send(big)(); !bytes.Equal(got, big) {
		t.Errorf("%d bytes came back as %d", len(big), len(got))
	}
	close(release)
	if got, _ := slow(); string(got) != "slow" {
		t.Errorf("got %q", got)
	}
}

func TestWhetherACallMayHaveRun(t *testing.T) {
	expect := func(await func() ([]byte, bool), want string, wantSent bool) {
		t.Helper()
		if got, sent := await(); string(got) != want || sent != wantSent {
			t.Errorf("got %q, %v; want %q, %v", got, sent, want, wantSent)
		}
	}
	unconnected := NewCaller()
	queued := unconnected.Send([]byte("a"))
	unconnected.End()
	expect(queued, "", false)

	begun, release := make(chan struct{}), make(chan struct{})
	broken, conn := connected(t.Context(), t, func(m []byte) []byte { close(begun); <-release; return m })
	running := broken.Send([]byte("a"))
	<-begun
	conn.Close()
	expect(running, "", true)
	expect(broken.Send([]byte("b")), "", false)
	close(release)

	// A node that stops answers every call that it has begun.
	leaving, leave := context.WithCancel(t.Context())
	var ran []byte
	stopping, _ := connected(leaving, t, func(m []byte) []byte { leave(); ran = m; return m })
	for n := byte(0); ; n++ {
		if got, sent := stopping.Send([]byte{n})(); got == nil {
			if sent || ran[0] != n-1 {
				t.Errorf("call %d was sent: %v; the last to run was %d", n, sent, ran[0])
			}
			return
		}
	}
}

// replay is a connection that has only so much to say, and listens to nothing.
type replay struct {
	net.Conn
	in io.Reader
}

func (r replay) Read(p []byte) (int, error)     { return r.in.Read(p) }
func (replay) Write(p []byte) (int, error)      { return len(p), nil }
func (replay) SetReadDeadline(time.Time) error  { return nil }
func (replay) SetWriteDeadline(time.Time) error { return nil }
func (replay) Close() error                     { return nil }

func FuzzCalls(f *testing.F) {
	f.Add([]byte("\x01\x00\x00\x00\x00\x00\x00\x00\x01a"), []byte("\x01\x00\x00\x00\x00\x00\x00\x00\x00b"))
	f.Add([]byte{}, []byte("short"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var frames []byte
		for _, payload := range [][]byte{first, second} {
			frames = AppendFrame(frames, func(b []byte) []byte { return append(b, payload...) })
		}
		conn := func() *Conn { return newConn(replay{in: bytes.NewReader(frames)}, time.Minute) }
		_ = conn().Answer(t.Context(), func(m []byte) []byte { return m })
		caller := NewCaller()
		await := caller.Send(nil)
		_ = caller.Run(conn())
		caller.End()
		if answer, _ := await(); len(answer) > len(first)+len(second) {
			t.Errorf("an answer of %d bytes", len(answer))
		}
	})
}
