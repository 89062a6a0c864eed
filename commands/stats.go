package commands

import (
	"math"
	"sync"
	"time"

	"seep/internal/errcode"
	"seep/store"
)

// Stats is a snapshot of a node's figures. Totals run from its start, or from
// the last CONFIG RESETSTAT. A client's commands are in them before it has the replies.
type Stats struct {
	Commands []CommandStats // every command and subcommand, in the order of the table
	Errors   []ErrorStats   // every code that is told apart
	Latency  Latency
	Rates    Rates

	Clients         int64 // connections that are open
	Connections     int64 // that were let in
	RejectedClients int64 // that were turned away
	BytesIn         int64 // from clients, without the overhead of TLS
	BytesOut        int64

	// Size is what all databases hold. In a cluster, it covers the slots that this node leads.
	store.Size
	SizeKnown          bool  // false while the disk is stalled
	KeyHits, KeyMisses int64 // lookups by commands that only read
	ExpiredKeys        int64
	EvictedKeys        int64

	UsedMemory int64
	MaxMemory  int64 // 0 for no cap
	Pressure   Pressure
}

// CommandStats is the use of one command.
type CommandStats struct {
	Name     string // "client|list" for a subcommand
	Calls    int64  // that ran
	Failed   int64  // those of the calls that ended in an error
	Rejected int64  // requests that did not run
	Time     time.Duration
}

func sumOfCalls(all []CommandStats) (calls int64) {
	for i := range all {
		calls += all[i].Calls
	}
	return calls
}

// ErrorStats is the number of error replies that started with a code.
type ErrorStats struct {
	Code  string // "OTHER" for those that scripts make up, and for mCaptcha's, which have none
	Count int64
}

// LatencyBounds are the upper bounds of the buckets of [Latency].
var LatencyBounds = [...]time.Duration{
	25 * time.Microsecond, 50 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond,
	50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, 500 * time.Millisecond,
	time.Second, 2500 * time.Millisecond, 5 * time.Second,
}

// Latency is a histogram of how long requests waited: from the start of their
// batch until its replies were safe to send.
type Latency struct {
	Buckets [len(LatencyBounds)]int64 // cumulative: the requests that took at most the bound
	Count   int64
	Seconds float64 // of all requests together, which could overflow a Duration
}

// stripes is the number of parts that the totals are kept in, so that
// sessions on different cores seldom wait for each other.
const stripes = 16

// stripe is a part of a node's totals.
type stripe struct {
	mu sync.Mutex
	totals
}

// totals is what sessions have folded into a stripe.
type totals struct {
	commands           []CommandStats // by index in the table, as far as needed, without names
	errors             [errcode.Codes]int64
	latencies          [len(LatencyBounds) + 1]int64 // not cumulative
	seconds            float64
	bytesIn, bytesOut  int64
	keyHits, keyMisses int64
}

func (t *totals) of(cmd *command) *CommandStats {
	if missing := cmd.index + 1 - len(t.commands); missing > 0 {
		t.commands = append(t.commands, make([]CommandStats, missing)...)
	}
	return &t.commands[cmd.index]
}

func (t *totals) observe(latency time.Duration, requests int) {
	bucket := 0
	for bucket < len(LatencyBounds) && latency > LatencyBounds[bucket] { // most are in the first
		bucket++
	}
	t.latencies[bucket] += int64(requests)
	t.seconds += latency.Seconds() * float64(requests)
}

func (t *totals) addTo(s *Stats) {
	for i, c := range t.commands {
		sum := &s.Commands[i]
		sum.Calls += c.Calls
		sum.Failed += c.Failed
		sum.Rejected += c.Rejected
		sum.Time += c.Time
	}
	for code, n := range t.errors {
		s.Errors[code].Count += n
	}
	var requests int64
	for i := range LatencyBounds {
		requests += t.latencies[i]
		s.Latency.Buckets[i] += requests
	}
	s.Latency.Count += requests + t.latencies[len(LatencyBounds)]
	s.Latency.Seconds += t.seconds
	s.BytesIn += t.bytesIn
	s.BytesOut += t.bytesOut
	s.KeyHits += t.keyHits
	s.KeyMisses += t.keyMisses
}

// Stats returns the node's figures. Its cost does not grow with the number of
// keys, and it waits for neither the disk nor other nodes, but it takes each
// shard's lock in turn.
func (e *Engine) Stats() Stats {
	s := e.counts()
	sizes, known := UnlessStalled(e, e.sizes)
	s.Size, s.SizeKnown = sumOfSizes(sizes), known
	s.UsedMemory = e.Memory.Used()
	return s
}

// sizes returns what each database holds, and brings the count of memory up to date.
func (e *Engine) sizes() []store.Size {
	sizes := make([]store.Size, store.Databases)
	var tx store.Tx
	for shard := range store.Shards {
		e.peekShard(&tx, shard, func() { addShard(sizes, &tx, shard) })
	}
	return sizes
}

// addShard is the part of sizes for one shard, which tx holds.
func addShard(sizes []store.Size, tx *store.Tx, shard int) {
	tx.ReportMemory(shard)
	for db := range sizes {
		tx.AddSize(&sizes[db], shard, db)
	}
}

func sumOfSizes(sizes []store.Size) (sum store.Size) {
	for _, size := range sizes {
		sum.Keys += size.Keys
		sum.Expiring += size.Expiring
		sum.PendingHits += min(size.PendingHits, math.MaxInt64-sum.PendingHits)
		sum.Pockets += size.Pockets
	}
	return sum
}

// counts is Stats without what is in the shards, so it may be called with some held.
func (e *Engine) counts() Stats {
	s := Stats{
		Clients:         e.openSessions(),
		Connections:     e.admitted.Load(),
		RejectedClients: e.rejected.Load(),
		ExpiredKeys:     e.Memory.Expired(),
		EvictedKeys:     e.Memory.Evicted(),
		Rates:           e.gauge.read(),
		Pressure:        e.gauge.pressure.read(e.Memory),
		MaxMemory:       e.Settings.Current().MaxMemory,
	}
	for cmd := range e.table.withSubs() {
		s.Commands = append(s.Commands, CommandStats{Name: cmd.fullName})
	}
	for code := range errcode.Codes {
		s.Errors = append(s.Errors, ErrorStats{Code: code.String()})
	}
	e.eachStripe(func(t *totals) { t.addTo(&s) })
	return s
}

// eachStripe visits the parts of the totals, each with its lock held.
func (e *Engine) eachStripe(visit func(*totals)) {
	for i := range e.stripes {
		part := &e.stripes[i]
		part.mu.Lock()
		visit(&part.totals)
		part.mu.Unlock()
	}
}

func resetStats(c *Call) error {
	e := c.session.engine
	c.session.fold()
	e.resetTotals()
	e.rejected.Store(0)
	e.admitted.Store(0)
	e.gauge.pressure.resetCounts(e.Memory)
	e.scripts.ResetEvicted()
	return c.Reply.OK()
}
