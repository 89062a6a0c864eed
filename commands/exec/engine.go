package exec

import (
	"log/slog"
	"sync/atomic"

	"seep/commands/budget"
	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/stats"
	"seep/internal/traffic"
	"seep/store"
)

// Options are the parts of a node that executors use.
type Options struct {
	Memory   *store.Memory
	Settings *config.Live
	Clock    clock.Source
	Logger   *slog.Logger
}

// Monitors are the clients that have sent MONITOR.
type Monitors interface {
	// Any reports whether there is one.
	Any() bool
	// Send takes over whole lines, as they go over the wire. It never waits for a client.
	Send(lines []byte)
}

// Engine is what all executors of a node share.
type Engine struct {
	Options
	// Table and Monitors are set once, before the first executor is made.
	Table    *Table
	Monitors Monitors

	Stats   *stats.Totals
	SlowLog stats.SlowLog
	// Traffic has the totals of decisions, and the keys that RATE.TOP shows.
	Traffic *traffic.Meter
	// Budget is the memory of the requests that are running.
	Budget budget.Pool
	// Buffers is the bytes that all connections hold, as their servers count them.
	Buffers atomic.Int64

	keyless  *store.Store             // an empty one, for transactions that name no key
	topology atomic.Pointer[Topology] // nil while the data loads
}

// NewEngine returns the engine of a node that has yet to read its data. Until
// [Engine.Loaded], a command that needs the data is refused at once, so that it
// cannot run after its client has given up on it.
func NewEngine(o Options) *Engine {
	return &Engine{
		Options: o,
		Stats:   stats.NewTotals(o.Clock, o.Memory),
		Traffic: traffic.NewMeter(o.Clock),
		keyless: store.New(store.Options{Clock: clock.New(o.Clock), Memory: o.Memory}),
	}
}

// Loaded ends the loading.
func (e *Engine) Loaded(t Topology) { e.topology.Store(&t) }

// Topology returns where the slots are, or nil while the node loads its data.
func (e *Engine) Topology() Topology {
	if t := e.topology.Load(); t != nil {
		return *t
	}
	return nil
}

// Peek runs body with a shard held by tx, if this node serves it. It is for
// statistics, which have to be there when a cluster is in trouble, so it waits
// for neither a leader nor a commit.
func (e *Engine) Peek(tx *store.Tx, shard int, body func()) {
	if st := e.Topology().Serving(shard * store.SlotsPerShard); st != nil {
		tx.DeclareShard(shard)
		_, _ = tx.Run(st, st.Now(), func() error { // fails if the store has just been closed, or its log is failing
			body()
			return nil
		})
	}
}
