// Package relay carries requests to the nodes that lead their groups, and brings
// back the replies. It knows neither commands nor sockets.
//
// Invariants:
//   - Replies come in the order of the requests, and the requests for one group
//     run in that order, also when its leader changes between them.
//   - A write takes effect once. Requests are numbered in a stream, and a leader
//     answers those that have run from the receipts that were committed with them.
//   - In a cluster of format 1 there are no streams, and a request is sent again
//     only if it is known not to have run, or only reads.
//   - What is held for a client that reads slowly does not grow with its pipeline.
package relay

import "time"

// MaxGroups is how many groups a request can name.
const MaxGroups = 256

// Peer leads to a node. Equal peers lead to the same [Batch.Watch]es.
type Peer interface {
	// Send starts a batch on its way. Await, which has to be called, returns
	// the answer. If that is empty, the batch may have run only if it was sent.
	Send(batch []byte) (await func() (answer []byte, sent bool))
}

// Network is a cluster as one of its nodes sees it.
type Network interface {
	// Group returns the group of a slot.
	Group(slot int) int
	// FirstSlot returns where the slots of a group begin.
	FirstSlot(group int) int
	// Leader returns the way to a group's leader, or nil if that is this node.
	// It may wait for an election. An error is the client's reply.
	Leader(group int) (Peer, error)
	// Others returns the ways to the other nodes that are up.
	Others() []Peer
	// Patience is how long to keep trying a leader that does not serve.
	Patience() time.Duration
	// Require returns an error, which names the members to upgrade, unless all read a format.
	Require(format int) error
}
