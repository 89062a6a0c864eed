package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"seep/cluster/roster"
	"seep/cluster/transport"
)

// What a node may dial another for.
const (
	purposeGreeting = "greeting" // to learn who it is; open to nodes that are not members
	purposePetition = "petition" // open to them too
	purposeRoster   = "roster"   // likewise
	purposeLink     = "link"
	purposeSnapshot = "snapshot"
	purposeRelay    = "relay" // requests from its plain port
)

func (c *Cluster) hello(purpose string, to roster.ID) transport.Hello {
	return transport.Hello{Purpose: purpose, Cluster: c.roster.Cluster, From: uint64(c.id), To: uint64(to)}
}

// maxStrangers bounds a listener's connections that have yet to prove that they
// know the secret. More could take the descriptors that the data files need.
const maxStrangers = 16

func (c *Cluster) accept(l net.Listener) {
	for strangers := make(chan struct{}, maxStrangers); ; {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			c.pause(c.tickInterval()) // most likely there are no file descriptors left
			continue
		}
		strangers <- struct{}{} // the others time out, or end with the node
		c.running.Go(func() {
			makeRoom := sync.OnceFunc(func() { <-strangers })
			defer makeRoom()
			admit := func(hello transport.Hello) (func(*transport.Conn) error, error) {
				makeRoom()
				return c.admit(hello)
			}
			defer conn.Close()
			defer context.AfterFunc(c.ctx, func() { conn.Close() })()
			// The node that dialled is told, and logs it.
			if err := c.network.Accept(conn, admit); err != nil {
				c.opts.Logger.Debug("a connection to the cluster port has ended", "from", conn.RemoteAddr(), "error", err)
			}
		})
	}
}

// admit decides what a node that knows the secret may do.
func (c *Cluster) admit(hello transport.Hello) (talk func(*transport.Conn) error, err error) {
	switch hello.Purpose {
	case purposeGreeting:
		return func(conn *transport.Conn) error { return conn.WriteJSON(c.greeting()) }, nil
	case purposePetition:
		return c.hearPetition, nil
	case purposeRoster:
		return c.hearRoster, nil
	}
	var p *peer
	err = errStopped
	c.ask(func() { p, err = c.recognize(hello) })
	switch {
	case err != nil:
		return nil, err
	case hello.Purpose == purposeLink:
		return p.listen, nil
	case hello.Purpose == purposeSnapshot:
		return p.receiveSnapshot, nil
	case hello.Purpose == purposeRelay:
		return c.relay.admit()
	}
	return nil, fmt.Errorf("%q is nothing that this version of Seep does", hello.Purpose)
}

func (c *Cluster) recognize(hello transport.Hello) (*peer, error) {
	switch p := c.peers[roster.ID(hello.From)]; {
	case roster.ID(hello.To) != c.id:
		return nil, fmt.Errorf("the node at this address is now %v, with another data directory", c.id)
	case c.roster == nil:
		return nil, errors.New("the node has yet to found or join the cluster")
	case hello.Cluster != c.roster.Cluster || p == nil:
		return nil, fmt.Errorf("%v is not a member of cluster %s", roster.ID(hello.From), c.roster.Cluster)
	default:
		return p, nil
	}
}
