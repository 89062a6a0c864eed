package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"strconv"

	"seep/internal/slot"
	"seep/store"
)

// Lone is a node on its own. It shows cluster clients a map in which it
// serves every slot.
type Lone struct {
	Store *store.Store

	Host string // to announce; if empty, the address that the client dialled
	Port int    // likewise, if 0

	ListenPort int // for a client that did not dial a port
}

// Groups returns 0, which stands for no cluster.
func (l *Lone) Groups() int { return 0 }

// Route returns the one store.
func (l *Lone) Route(int) (*store.Store, error) { return l.Store, nil }

// Serving returns the one store.
func (l *Lone) Serving(int) *store.Store { return l.Store }

// Map returns the slot map for a client that is connected to the local address.
func (l *Lone) Map(local net.Addr) *slot.Map {
	self := slot.Node{Host: "127.0.0.1", Port: l.ListenPort}
	if dialled, ok := local.(*net.TCPAddr); ok {
		self = slot.Node{Host: dialled.IP.String(), Port: dialled.Port}
	}
	self.Host, self.Port = cmp.Or(l.Host, self.Host), cmp.Or(l.Port, self.Port)
	// The same address has the same ID, also after a restart.
	id := sha256.Sum256([]byte(net.JoinHostPort(self.Host, strconv.Itoa(self.Port))))
	self.ID = hex.EncodeToString(id[:20])
	return &slot.Map{Nodes: []slot.Node{self}, Ranges: []slot.Range{{Last: slot.Count - 1}}}
}
