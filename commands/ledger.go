package commands

import (
	"time"

	"seep/internal/errcode"
)

// isRejection reports whether an error, which may be nil, kept its command from running.
func isRejection(err error) bool { return err != nil && errcode.Of(err).Rejects() }

// ledger is what a session has done since it last added to the node's totals.
// That happens once per batch, so a quick command costs no lock and no reading
// of the clock.
type ledger struct {
	sheet
	nested sheet // of the current attempt at an EXEC or a script, which may be started over
	stripe *stripe

	began time.Duration // when the batch did
	since time.Duration // when the time began that has yet to be shared out
	timed time.Duration // the part of that time whose commands were timed singly

	// The end of a timed command serves as the start of the next.
	mark     time.Duration
	markedAt int // the request of the batch that may use it

	bytesIn, bytesOut int
}

// sheet is a tally of calls.
type sheet struct {
	entries []entry // a batch has few different commands
	errors  [errcode.Codes]int32
	lookups
}

// lookups counts the keys that reads found, and did not find.
type lookups struct{ keyHits, keyMisses int64 }

// entry is the use of one command.
type entry struct {
	command                 *command
	quick                   int64 // calls that were not timed singly
	calls, failed, rejected int64 // calls are those besides the quick ones
	took                    time.Duration
}

func (s *sheet) of(cmd *command) *entry {
	for i := range s.entries {
		if s.entries[i].command == cmd {
			return &s.entries[i]
		}
	}
	s.entries = append(s.entries, entry{command: cmd})
	return &s.entries[len(s.entries)-1]
}

// count notes a call, and how it ended.
func (s *sheet) count(cmd *command, err error) *entry {
	e := s.of(cmd)
	e.calls++
	e.fail(err)
	return e
}

// fail notes the error, if any, of a call that has been counted.
func (e *entry) fail(err error) {
	if isRejection(err) {
		e.calls--
		e.rejected++
	} else if err != nil {
		e.failed++
	}
}

// countError notes an error reply.
func (s *sheet) countError(err error) { s.errors[errcode.Of(err)]++ }

// take moves what another sheet has to this one.
func (s *sheet) take(other *sheet) {
	for _, from := range other.entries {
		to := s.of(from.command)
		to.calls += from.calls
		to.failed += from.failed
		to.rejected += from.rejected
	}
	for code, n := range other.errors {
		s.errors[code] += n
	}
	s.keyHits += other.keyHits
	s.keyMisses += other.keyMisses
	other.clear()
}

func (s *sheet) clear() {
	const keptEntries = 32
	if cap(s.entries) > keptEntries {
		s.entries = nil
	}
	*s = sheet{entries: s.entries[:0]}
}

// countingLookups returns a handler that first notes which of its keys are there.
func countingLookups(run func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		s := &c.session.ledger.sheet
		if c.session.depth > 0 {
			s = &c.session.ledger.nested
		}
		for _, key := range c.keys {
			if key.Exists() {
				s.keyHits++
			} else {
				s.keyMisses++
			}
		}
		return run(c)
	}
}

// Received notes bytes that have come from the client.
func (s *Session) Received(bytes int) { s.ledger.bytesIn += bytes }

// countQuick notes successful calls that were not timed singly. Pipelines repeat
// themselves, so it looks for an entry once for each run of the same command.
func (l *ledger) countQuick(calls []*command) {
	start := 0
	for i, cmd := range calls {
		if i+1 == len(calls) || calls[i+1] != cmd {
			l.of(cmd).quick += int64(i + 1 - start)
			start = i + 1
		}
	}
}

// shareTime splits the time that no timed command took evenly among the quick ones.
func (l *ledger) shareTime(now time.Duration) {
	var quick int64
	for i := range l.entries {
		quick += l.entries[i].quick
	}
	rest := max(now-l.since-l.timed, 0)
	for i := range l.entries {
		e := &l.entries[i]
		switch e.quick {
		case 0:
		case quick: // the usual case, which is spared a division
			e.took += rest
		default:
			e.took += rest * time.Duration(e.quick) / time.Duration(quick)
		}
		e.calls, e.quick = e.calls+e.quick, 0
	}
	l.since, l.timed = now, 0
}

// post moves the ledger to the node's totals, with the latency of some requests.
func (l *ledger) post(latency time.Duration, requests int) {
	t := l.stripe
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range l.entries {
		from := &l.entries[i]
		to := t.of(from.command)
		to.Calls += from.calls
		to.Failed += from.failed
		to.Rejected += from.rejected
		to.Time += from.took
	}
	if l.errors != [errcode.Codes]int32{} {
		for code, n := range l.errors {
			t.errors[code] += int64(n)
		}
	}
	t.observe(latency, requests)
	t.keyHits += l.keyHits
	t.keyMisses += l.keyMisses
	t.bytesIn += int64(l.bytesIn)
	t.bytesOut += int64(l.bytesOut)
	l.bytesIn, l.bytesOut = 0, 0
	l.clear()
}

// fold brings the node's totals up to date before the batch has ended.
func (s *Session) fold() {
	s.ledger.shareTime(s.engine.Clock.Steady())
	s.ledger.post(0, 0)
}
