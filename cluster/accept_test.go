package cluster

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"seep/cluster/transport"
)

// crowd is a listener at which many connections wait that never say a word.
type crowd struct {
	net.Listener
	accepted atomic.Int64
}

func (l *crowd) Accept() (net.Conn, error) {
	if l.accepted.Add(1) > 10*maxUnauthenticated {
		return nil, net.ErrClosed
	}
	conn, _ := net.Pipe()
	return conn, nil
}

func TestSilenceIsNotBlamedOnAVersion(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	network := &transport.Network{Timeout: 200 * time.Millisecond}
	err = network.Dial(t.Context(), l.Addr().String(), transport.Hello{}, nil)
	if err == nil || strings.Contains(err.Error(), "version") {
		t.Errorf("dialling a silent port: %v", err)
	}
}

func TestAHangUpPointsToTLS(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			_, _ = conn.Read(make([]byte, 1)) // as a TLS port does, before it gives up
			conn.Close()
		}
	}()
	c := &Cluster{ctx: t.Context(), network: &transport.Network{Timeout: time.Minute}}
	if _, _, err := c.findBus(l.Addr().String()); err == nil || !strings.Contains(err.Error(), "tls-cluster") {
		t.Errorf("asking a port that hangs up: %v", err)
	}
}

func TestUnauthenticatedPeersTakeFewDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{opts: Options{Logger: slog.New(slog.DiscardHandler)}, network: &transport.Network{Timeout: time.Second}}
		c.ctx, c.stop = context.WithCancelCause(t.Context())
		l := new(crowd)
		c.running.Go(func() { c.accept(l) })
		for round := range int64(3) {
			synctest.Wait()
			if got, want := l.accepted.Load(), (round+1)*maxUnauthenticated+1; got != want {
				t.Errorf("after %d timeouts, %d connections were accepted, want %d", round, got, want)
			}
			time.Sleep(c.network.Timeout)
		}
		c.stop(errStopped)
		c.running.Wait()
	})
}
