package stats

import (
	"time"

	"seep/internal/errcode"
)

// Counters is what one executor has done since it last added to the node's
// totals. That happens once per batch, so a quick command costs no lock and no
// reading of the clock. Commands are named by their place in the table.
type Counters struct {
	Calls
	// Nested has the calls of the current attempt at an EXEC or a script, which may be started over.
	Nested            Calls
	BytesIn, BytesOut int

	stripe *stripe

	began time.Duration // when the batch began
	since time.Duration // the start of the time that ShareTime has yet to split
	timed time.Duration // the part of that time whose commands were timed singly
}

// Calls counts calls and their errors.
type Calls struct {
	Lookups
	entries []entry // a batch has few different commands
	errors  [errcode.Codes]int32
}

// Lookups counts the keys that reads found, and did not find.
type Lookups struct{ KeyHits, KeyMisses int64 }

// entry is the use of one command.
type entry struct {
	Command // without its name
	command int
	quick   int64 // calls that were not timed singly, and are not yet in Calls
}

func (c *Calls) of(command int) *entry {
	for i := range c.entries {
		if c.entries[i].command == command {
			return &c.entries[i]
		}
	}
	c.entries = append(c.entries, entry{command: command})
	return &c.entries[len(c.entries)-1]
}

// Count counts a call that took some time, and its error if it has one.
func (c *Calls) Count(command int, took time.Duration, err error) {
	e := c.of(command)
	e.Calls++
	e.Time += took
	if err != nil {
		e.fail(err)
	}
}

// CountQuick counts calls that were not timed singly. With an error, it is one call.
func (c *Calls) CountQuick(command, calls int, err error) {
	e := c.of(command)
	e.quick += int64(calls)
	if err != nil {
		e.fail(err)
	}
}

// CountRejected counts a request that was not run.
func (c *Calls) CountRejected(command int) { c.of(command).Rejected++ }

// CountFailed counts the failure of a call that was counted before its reply was known.
func (c *Calls) CountFailed(command int) { c.of(command).Failed++ }

// CountError counts an error reply.
func (c *Calls) CountError(err error) { c.errors[errcode.Of(err)]++ }

func (e *entry) fail(err error) {
	if errcode.Of(err).Rejects() {
		e.Calls--
		e.Rejected++
	} else {
		e.Failed++
	}
}

// Clear forgets all calls.
func (c *Calls) Clear() {
	const keptEntries = 32
	if cap(c.entries) > keptEntries {
		c.entries = nil
	}
	*c = Calls{entries: c.entries[:0]}
}

// KeepNested adds the nested calls to the others, once they will not be made again.
func (c *Counters) KeepNested() {
	if len(c.Nested.entries) == 0 {
		return
	}
	for _, from := range c.Nested.entries {
		c.of(from.command).add(&from.Command)
	}
	for code, n := range c.Nested.errors {
		c.errors[code] += n
	}
	c.KeyHits += c.Nested.KeyHits
	c.KeyMisses += c.Nested.KeyMisses
	c.Nested.Clear()
}

// BeginBatch starts the time of a batch.
func (c *Counters) BeginBatch(now time.Duration) { c.began, c.since, c.timed = now, now, 0 }

// Timed sets aside a stretch of time that belongs to one command.
func (c *Counters) Timed(from, to time.Duration) { c.timed += to - max(from, c.since) }

// ShareTime splits the time that no timed command took evenly among the quick ones.
func (c *Counters) ShareTime(now time.Duration) {
	var quick int64
	for i := range c.entries {
		quick += c.entries[i].quick
	}
	rest := max(now-c.since-c.timed, 0)
	for i := range c.entries {
		if e := &c.entries[i]; e.quick > 0 {
			e.Time += rest * time.Duration(e.quick) / time.Duration(quick)
			e.Calls += e.quick
			e.quick = 0
		}
	}
	c.since, c.timed = now, 0
}

// Flush moves the counters to the node's totals, with the latency of the
// requests, if any, whose batch ends now.
func (c *Counters) Flush(now time.Duration, requests int) {
	t := c.stripe
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range c.entries {
		from := &c.entries[i]
		t.of(from.command).add(&from.Command)
	}
	if c.errors != [errcode.Codes]int32{} {
		for code, n := range c.errors {
			t.errors[code] += int64(n)
		}
	}
	t.observe(now-c.began, requests)
	t.KeyHits += c.KeyHits
	t.KeyMisses += c.KeyMisses
	t.bytesIn += int64(c.BytesIn)
	t.bytesOut += int64(c.BytesOut)
	c.BytesIn, c.BytesOut = 0, 0
	c.Clear()
}
