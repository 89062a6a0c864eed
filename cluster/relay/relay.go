// Package relay carries requests to the nodes that lead their groups, and brings
// back the replies. It knows neither commands nor sockets.
//
// Invariants:
//   - Replies come in the order of the requests, and the requests for one group
//     run in that order, also when its leader changes between them.
//   - A request is sent again only if it is known not to have run, or only reads.
//   - What is held for a client that reads slowly does not grow with its pipeline.
package relay

import "time"

// maxGroups is how many groups an errand can name.
const maxGroups = 256

// Line leads to a node. Equal lines lead to the same [Parcel.Watch]es.
type Line interface {
	// Send starts a parcel on its way. Await, which has to be called, returns
	// the answer. If that is empty, the parcel may have run only if it was sent.
	Send(parcel []byte) (await func() (answer []byte, sent bool))
}

// Network is a cluster as one of its nodes sees it.
type Network interface {
	// Group returns the group of a slot.
	Group(slot int) int
	// FirstSlot returns where the slots of a group begin.
	FirstSlot(group int) int
	// Leader returns the line to a group's leader, or nil if that is this node.
	// It may wait for an election. An error is the client's reply.
	Leader(group int) (Line, error)
	// Others returns the lines to the other nodes that are up.
	Others() []Line
	// Patience is how long to keep trying a leader that does not serve.
	Patience() time.Duration
}
