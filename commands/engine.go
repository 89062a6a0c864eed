package commands

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"seep/commands/script"
	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/traffic"
	"seep/persist"
	"seep/store"
)

// Options are the parts of a node that commands use.
type Options struct {
	Memory   *store.Memory
	Topology Topology
	Settings *config.Live
	Clock    clock.Source
	Logger   *slog.Logger
	Version  string

	// ClusterStatus returns what CLUSTER STATUS shows as JSON. A lone node has none.
	ClusterStatus func() any
	// Network leads to the other nodes. A lone node has none.
	Network Network
	// ClusterRemove starts to take the node with an ID out of the cluster. Its error is a reply.
	ClusterRemove func(id string) error

	Persistence Persistence
	// Shutdown has the node stop soon. Unless forced, it refuses if that would lose data.
	Shutdown func(final persist.Final, force bool) error
}

// Engine is what all sessions of a node share.
type Engine struct {
	Options
	groups  int          // of the topology
	lone    *store.Store // the only store, on a lone node
	keyless *store.Store // an empty one, in a cluster and while loading, for transactions that name no key
	desk    *Desk        // for the requests of the plain port that this node leads
	// Traffic has the totals of decisions, and the keys that RATE.TOP shows.
	Traffic *traffic.Meter

	// Buffers is the bytes that all connections hold, as their server counts them.
	Buffers atomic.Int64

	loading atomic.Bool
	// dataMu guards the fields that Loaded replaces. Only sessions that have yet to see the end of the loading take it.
	dataMu sync.RWMutex

	feed    feed
	slowLog slowLog

	table   *table
	scripts *script.Engine
	runID   string
	started time.Duration

	stripes   [stripes]stripe
	gauge     gauge
	admitted  atomic.Int64  // connections
	rejected  atomic.Int64  // likewise
	lastWatch atomic.Uint64 // of the plain port

	mu       sync.Mutex
	sessions map[int64]*Session
	lastID   int64
}

// New returns an engine with no sessions.
func New(o Options) *Engine {
	var id [20]byte
	rand.Read(id[:])
	e := &Engine{Options: o, table: newTable(), runID: hex.EncodeToString(id[:]), sessions: make(map[int64]*Session)}
	e.scripts = script.New(o.Logger)
	e.Traffic = traffic.NewMeter(o.Clock)
	e.started = e.Clock.Steady()
	e.gauge.since = e.started
	if e.groups = o.Topology.Groups(); e.groups == 0 {
		e.lone = o.Topology.Serving(0)
	} else {
		e.keyless = store.New(store.Options{Clock: clock.New(o.Clock), Memory: o.Memory})
		e.desk = e.NewDesk()
	}
	return e
}

// allSessions returns the open sessions, oldest first.
func (e *Engine) allSessions() []*Session {
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.sessions))
	e.mu.Unlock()
	slices.SortFunc(all, func(a, b *Session) int { return cmp.Compare(a.id, b.id) })
	return all
}

// openSessions returns how many sessions are open.
func (e *Engine) openSessions() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return int64(len(e.sessions))
}
