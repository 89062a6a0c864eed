package transport

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// magic opens both directions of a connection. Its last byte is the protocol's version.
	magic     = "SEEPBUS1"
	nonceSize = 32
)

var (
	// ErrSecret means that the two ends of a connection have different secrets.
	ErrSecret = errors.New("the other node has a different requirepass")

	errForeign  = errors.New("the other end is not the cluster port of this version of Seep, or differs in tls-cluster")
	errNoSecret = errors.New("without requirepass, only nodes on the same machine may connect")
)

// Refusal is the reason that the other node gave for turning a connection away.
type Refusal string

func (r Refusal) Error() string { return "refused: " + string(r) }

// Hello is what the dialling node says once both ends are authenticated.
type Hello struct {
	Purpose  string
	Cluster  string
	From, To uint64
	// Reads is the newest format that the node reads, and Writes the one that it
	// uses now. A build that knows only format 1 sends neither.
	Reads, Writes int `json:",omitempty"`
	// Target is the node to which the receiver is asked to pipe a [Detour], and
	// Via the node that pipes this connection. Either is 0 if there is none.
	Target, Via uint64 `json:",omitempty"`
}

// Network is how a node reaches the others.
type Network struct {
	Secret  func() string
	TLS     *tls.Config // nil for plain text
	Timeout time.Duration
	Dialer  Dialer // nil for the machine's own network

	detours sync.Map // *Detour, by the address that it leads to
}

// Dialer opens connections, as a [net.Dialer] does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Connect opens a bare connection, under TLS if the network has it. The
// connection ends when ctx is done or hangUp is called.
func (n *Network) Connect(ctx context.Context, address string) (conn net.Conn, hangUp func(), err error) {
	raw, err := n.open(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	forget := context.AfterFunc(ctx, func() { raw.Close() })
	return n.secure(raw), func() { forget(); raw.Close() }, nil
}

func (n *Network) open(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	return cmp.Or[Dialer](n.Dialer, new(net.Dialer)).DialContext(ctx, "tcp", address)
}

// secure bounds the first exchanges on a connection that this node has dialled,
// and puts it under TLS if the network has that.
func (n *Network) secure(conn net.Conn) net.Conn {
	_ = conn.SetDeadline(time.Now().Add(n.Timeout)) // fails only if it is closed, and then so does all else
	if n.TLS == nil {
		return conn
	}
	return tls.Client(conn, n.TLS)
}

// introduce authenticates a connection that this node has dialled and, if the
// other node accepts the hello, calls talk.
func (n *Network) introduce(conn net.Conn, hello Hello, talk func(*Conn) error) error {
	if err := n.authenticate(conn, true); err != nil {
		return err
	}
	c := newConn(conn, n.Timeout)
	if err := c.WriteJSON(hello); err != nil {
		return err
	}
	if err := c.ReadVerdict(); err != nil {
		return err
	}
	return talk(c)
}

// Accept is the other side of Dial. Admit returns the function that talks to
// the node, which is then sure to be called, or the reason not to.
func (n *Network) Accept(conn net.Conn, admit func(Hello) (talk func(*Conn) error, err error)) error {
	if remote, ok := conn.RemoteAddr().(*net.TCPAddr); ok && !remote.IP.IsLoopback() && n.Secret() == "" {
		return errNoSecret
	}
	if n.TLS != nil {
		conn = tls.Server(conn, n.TLS)
	}
	if err := conn.SetDeadline(time.Now().Add(n.Timeout)); err != nil {
		return err
	}
	if err := n.authenticate(conn, false); err != nil {
		return err
	}
	c := newConn(conn, n.Timeout)
	var hello Hello
	if err := c.ReadJSON(&hello); err != nil {
		return err
	}
	talk, refusal := admit(hello)
	err := c.WriteVerdict(refusal)
	if refusal != nil {
		return errors.Join(refusal, err)
	}
	if err != nil {
		c.Close() // so that talk fails at once
	}
	return talk(c)
}

// authenticate has each end prove that it knows the secret, without sending
// it. The dialler goes first, so whoever else connects learns nothing that
// could be used to guess it.
func (n *Network) authenticate(conn net.Conn, dialler bool) error {
	mine := append([]byte(magic), make([]byte, nonceSize)...)
	rand.Read(mine[len(magic):])
	theirs, err := exchange(conn, dialler, len(mine), func([]byte) []byte { return mine })
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the other end does not answer: %w", err)
	} else if err != nil {
		return fmt.Errorf("the connection ended (%w), so either that node has stopped or %w", err, errForeign)
	}
	if string(theirs[:len(magic)]) != magic {
		return errForeign
	}
	// Under TLS a proof holds for this session alone, so it cannot be relayed.
	var session []byte
	if secure, ok := conn.(*tls.Conn); ok {
		state := secure.ConnectionState()
		if session, err = state.ExportKeyingMaterial("EXPERIMENTAL seep cluster", nil, nonceSize); err != nil {
			return err
		}
	}
	proof := func(byDialler bool, own, other []byte) []byte {
		mac := hmac.New(sha256.New, []byte(n.Secret()))
		mac.Write(slices.Concat(fmt.Append(nil, byDialler), own, other, session))
		return mac.Sum(nil)
	}
	want := proof(!dialler, theirs, mine)
	got, err := exchange(conn, dialler, len(want), func(heard []byte) []byte {
		if !dialler && !hmac.Equal(heard, want) {
			return make([]byte, len(want))
		}
		return proof(dialler, mine, theirs)
	})
	if err == nil && !hmac.Equal(got, want) {
		return ErrSecret
	}
	return err
}

// exchange sends what say returns and receives size bytes, in the order that first gives.
func exchange(conn net.Conn, first bool, size int, say func(heard []byte) []byte) (heard []byte, err error) {
	heard = make([]byte, size)
	if first {
		if _, err := conn.Write(say(nil)); err != nil {
			return nil, err
		}
	}
	if _, err = io.ReadFull(conn, heard); err == nil && !first {
		_, err = conn.Write(say(heard))
	}
	return heard, err
}

// WriteJSON sends a value as one frame.
func (c *Conn) WriteJSON(value any) error {
	payload, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Write(payload)
}

// ReadJSON receives what WriteJSON sent.
func (c *Conn) ReadJSON(value any) error {
	payload, err := c.Read()
	if err != nil {
		return err
	}
	return json.Unmarshal(payload, value)
}

// WriteVerdict answers a request with the reason why it failed, or with nil.
func (c *Conn) WriteVerdict(refusal error) error {
	if refusal == nil {
		return c.Write(nil)
	}
	return c.Write([]byte(refusal.Error()))
}

// ReadVerdict receives what WriteVerdict sent, as a Refusal.
func (c *Conn) ReadVerdict() error {
	reason, err := c.Read()
	if err == nil && len(reason) > 0 {
		return Refusal(reason)
	}
	return err
}
