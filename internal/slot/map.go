package slot

import (
	"fmt"

	"seep/internal/errcode"
)

// Map says which node serves which slots, as clients are told.
type Map struct {
	Nodes  []Node
	Ranges []Range // in order of slot
	Self   int     // the index in Nodes of the node that answers

	Epoch    uint64 // grows when slots move
	Unserved int    // slots that are in Ranges, but have no leader
}

// RangesOf returns the runs of slots that a node serves.
func (m *Map) RangesOf(node int) (ranges []Range) {
	for _, r := range m.Ranges {
		if r.Node == node {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// InMinority reports whether the node that answers sees no majority of the nodes up.
func (m *Map) InMinority() bool {
	up := 0
	for _, node := range m.Nodes {
		if !node.Down {
			up++
		}
	}
	return up <= len(m.Nodes)/2
}

// Node is a server that clients can dial.
type Node struct {
	ID   string // 40 hexadecimal digits
	Host string
	Port int

	BusPort int // for other nodes
	Down    bool
}

// Range is a run of slots that one node serves.
type Range struct {
	First, Last int
	Node        int // an index in Map.Nodes
}

// Moved is the error, and the reply, for a slot that another node serves.
type Moved struct {
	Slot    int
	Address string // the host, never in brackets, a colon and the port
	Guess   bool   // the node is cut off, and knows no leader
}

func (m Moved) Error() string { return fmt.Sprintf("%d %s", m.Slot, m.Address) }

// Code implements [errcode.Coded].
func (Moved) Code() errcode.Code { return errcode.Moved }
