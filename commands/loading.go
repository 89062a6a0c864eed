package commands

import (
	"cmp"
	"net"
	"time"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/slot"
	"seep/persist"
	"seep/store"
)

// errLoading is in Redis's words, which some clients look for.
var errLoading = errcode.Loading.New("Redis is loading the dataset in memory")

// runsWhileLoading reports whether a command needs neither keys nor the slot
// map. Those that a client's handshake uses must be among them.
func (cmd *command) runsWhileLoading() bool {
	switch {
	case cmd.keys.any(), cmd.flags&(write|readOnly|needsData) != 0:
		return false
	case cmd.family == &connectionFamily, cmd.family == &transactionFamily, cmd.family == &serverFamily:
		return true
	default:
		return cmd.flags&(fast|noAuth) != 0 || cmd.name == "shutdown"
	}
}

// NewLoading returns an engine for a node that has yet to read its data. Until
// [Engine.Loaded], a command that needs the data is refused at once, so that it
// cannot run after its client has given up on it.
func NewLoading(o Options) *Engine {
	wall, _ := o.Clock.Read()
	none := noData{settings: o.Settings.Current(), started: time.Unix(0, wall)}
	o.Topology, o.Persistence = none, none
	e := New(o)
	if e.keyless == nil {
		e.keyless = store.New(store.Options{Clock: clock.New(o.Clock), Memory: o.Memory})
	}
	e.loading.Store(true)
	return e
}

// Loading reports whether the node is still reading its data. Until that ends,
// only a command may use the engine's Topology and Persistence, which are empty.
func (e *Engine) Loading() bool { return e.loading.Load() }

// Loaded ends the loading, and takes the options that lead to the data.
func (e *Engine) Loaded(o Options) {
	e.dataMu.Lock()
	defer e.dataMu.Unlock()
	e.Topology, e.Persistence, e.Shutdown = o.Topology, o.Persistence, o.Shutdown
	e.Network, e.ClusterStatus, e.ClusterRemove = o.Network, o.ClusterStatus, o.ClusterRemove
	if e.groups == 0 {
		e.lone, e.keyless = o.Topology.Serving(0), nil
	}
	e.loading.Store(false)
}

// Run is [Session.Pipeline] for an engine that may be loading. It executes at
// least one of the requests, or sees the end of the loading, and returns the rest.
func (s *Session) Run(requests []resp.Request) []resp.Request {
	if !s.loading {
		return s.Pipeline(requests)
	}
	e := s.engine
	e.dataMu.RLock()
	defer e.dataMu.RUnlock()
	if e.Loading() {
		s.Execute(requests[0])
		return requests[1:]
	}
	s.loading = false
	if s.plain != nil {
		s.plain.errands.Network = e.Network
	}
	return requests
}

// noData is the Topology and the Persistence of a node that is loading.
type noData struct {
	settings *config.Settings
	started  time.Time
}

func (n noData) Groups() int {
	if !n.settings.Clustered() {
		return 0
	}
	return n.settings.ClusterGroups
}

func (noData) Route(int) (*store.Store, error) { return nil, errLoading }
func (noData) Serving(int) *store.Store        { return nil }

// Map has only the port at which other nodes will reach this one.
func (n noData) Map(net.Addr) *slot.Map {
	return &slot.Map{Nodes: []slot.Node{{BusPort: cmp.Or(n.settings.ClusterAnnounceBusPort, n.settings.ClusterPort)}}}
}

func (noData) Save() error           { return errLoading }
func (noData) BackgroundSave() error { return errLoading }
func (noData) ScheduleSave()         {}

func (n noData) Status() persist.Status {
	return persist.Status{Logged: n.settings.AppendOnly, SavedAt: n.started}
}
