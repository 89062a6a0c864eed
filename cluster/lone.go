// Package cluster decides which node serves which slots.
package cluster

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"strconv"

	"seep/slot"
)

// Lone is a node on its own. It shows cluster clients a map in which it
// serves every slot.
type Lone struct {
	Host string // to announce; if empty, the address that the client dialled
	Port int    // likewise, if 0

	ListenPort int // for a client that did not dial a port
}

// Map returns the slot map for a client that is connected to the local address.
func (l Lone) Map(local net.Addr) *slot.Map {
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
