package commands

import (
	"time"

	"seep/resp"
)

const (
	// quickWords is the longest request that the flag fast is trusted for.
	quickWords = 64
	// quickTime is how long a command may take without the next one reading the clock anew.
	quickTime = 10 * time.Microsecond
)

// beginBatch comes before the first request of a batch.
func (s *Session) beginBatch() {
	l, now := &s.ledger, s.engine.steady()
	l.began, l.since, l.timed, l.mark, l.markedAt = now, now, 0, now, 0
}

// observe runs a command that is timed singly.
func (s *Session) observe(cmd *command, args [][]byte) error {
	l, reply := &s.ledger, &s.batch.reply
	began, start := l.mark, len(reply.Buf)
	if l.markedAt != len(s.batch.ends) {
		began = s.engine.steady()
	}
	err := s.run(cmd, args)
	l.mark, l.markedAt = s.engine.steady(), len(s.batch.ends)+1
	took := l.mark - began
	if l.timed += l.mark - max(began, l.since); took > quickTime {
		s.nowLasts = 0
	}

	if s.deputy == nil {
		outcome := outcomeOf(err, reply.Buf[start:])
		if err == nil && outcome != nil {
			l.countError(outcome)
		}
		l.count(cmd, outcome)
		l.of(cmd).took += took
	}
	if isRejection(err) {
		s.restartNested()
	} else if len(l.nested.entries) > 0 {
		l.take(&l.nested)
	}
	return err
}

// outcomeOf returns the error of a handler, or else the one that it wrote: a
// script may return one, and the plain port may pass one on.
func outcomeOf(err error, reply resp.Reply) error {
	if err != nil {
		return err
	}
	return failure(reply)
}

// noteNested notes a command that EXEC or a script has run.
func (s *Session) noteNested(cmd *command, outcome error) {
	s.ledger.nested.count(cmd, outcome)
	if outcome != nil && !s.inScript() { // a script's errors are not replies
		s.ledger.nested.countError(outcome)
	}
}

// inScript reports whether a script is running.
func (s *Session) inScript() bool { return s.host.session != nil }

// restartNested forgets the commands of an attempt at an EXEC or a script.
func (s *Session) restartNested() { s.ledger.nested.clear() }
