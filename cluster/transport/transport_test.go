package transport

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func withSecret(secret string) *Network {
	return &Network{Secret: func() string { return secret }, Timeout: time.Minute}
}

// serve accepts one connection, and returns its address and how that ended.
func serve(t *testing.T, n *Network, admit func(Hello) (func(*Conn) error, error)) (string, <-chan error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	ended := make(chan error, 1)
	go func() {
		conn, err := l.Accept()
		if err == nil {
			err = n.Accept(conn, admit)
			conn.Close()
		}
		ended <- err
	}()
	return l.Addr().String(), ended
}

func TestHandshake(t *testing.T) {
	admit := func(hello Hello) (func(*Conn) error, error) {
		if hello.From != 1 {
			return nil, errors.New("who?")
		}
		return func(c *Conn) error { return c.Write([]byte("welcome")) }, nil
	}
	for _, c := range []struct {
		secret string
		from   uint64
		want   error
	}{{"right", 1, nil}, {"wrong", 1, ErrSecret}, {"", 1, ErrSecret}, {"right", 2, Refusal("who?")}} {
		address, ended := serve(t, withSecret("right"), admit)
		err := withSecret(c.secret).Dial(t.Context(), address, Hello{From: c.from}, func(conn *Conn) error {
			_, err := conn.Read()
			return err
		})
		if other := <-ended; !errors.Is(err, c.want) || (other == nil) != (c.want == nil) {
			t.Errorf("%+v: the dialler got %v, and the listener %v", c, err, other)
		}
	}
}

// recording is a connection that has said all that it will.
type recording struct {
	net.Conn
	from net.IP
	in   io.Reader
}

func (r recording) Read(p []byte) (int, error)     { return r.in.Read(p) }
func (r recording) RemoteAddr() net.Addr           { return &net.TCPAddr{IP: r.from} }
func (recording) Write(p []byte) (int, error)      { return len(p), nil }
func (recording) SetDeadline(time.Time) error      { return nil }
func (recording) SetReadDeadline(time.Time) error  { return nil }
func (recording) SetWriteDeadline(time.Time) error { return nil }

func TestNoSecretMeansLoopbackOnly(t *testing.T) {
	if err := withSecret("").Accept(recording{from: net.IPv4(192, 0, 2, 1)}, nil); !errors.Is(err, errNoSecret) {
		t.Errorf("got %v", err)
	}
}

func TestLinkToAStuckPeerIsBounded(t *testing.T) {
	stuck := make(chan struct{})
	address, _ := serve(t, withSecret(""), func(Hello) (func(*Conn) error, error) {
		return func(*Conn) error { <-stuck; return nil }, nil
	})
	link, frame := NewLink(), make([]byte, 1<<20)
	if link.Send(frame) {
		t.Error("a link without a connection took a frame")
	}
	err := withSecret("").Dial(t.Context(), address, Hello{}, func(conn *Conn) error {
		return link.Pump(conn, func() {
			defer close(stuck)
			for sent := 0; link.Send(frame); sent += len(frame) {
				if sent > maxQueued {
					t.Error("the link takes frames without end")
					return
				}
			}
		})
	})
	if err == nil {
		t.Error("Pump has not noticed that the peer is gone")
	}
}

func FuzzAccept(f *testing.F) {
	f.Add([]byte(magic + string(make([]byte, 2*nonceSize))))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		err := withSecret("secret").Accept(recording{in: bytes.NewReader(input)}, func(Hello) (func(*Conn) error, error) {
			t.Fatal("admitted a node that does not know the secret")
			return nil, nil
		})
		if err == nil {
			t.Fatal("no error")
		}
	})
}

func FuzzReceive(f *testing.F) {
	f.Add(AppendFrame(make([]byte, headerSize), func(b []byte) []byte { return append(b, "payload"...) }))
	f.Add([]byte("\xff\xff\xff\xff\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, input []byte) {
		var again []byte
		_ = newConn(recording{in: bytes.NewReader(input)}, time.Minute).Receive(func(payload []byte, _ bool) error {
			again = AppendFrame(again, func(b []byte) []byte { return append(b, payload...) })
			return nil
		})
		if !bytes.HasPrefix(input, again) {
			t.Fatalf("read frames %q from %q", again, input)
		}
	})
}
