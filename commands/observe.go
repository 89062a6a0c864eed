package commands

import (
	"time"

	"seep/internal/resp"
)

const (
	// quickWords is the longest request that the flag fast is trusted for.
	quickWords = 64
	// quickTime is how long a command may take without the next one reading the clock anew.
	quickTime = 10 * time.Microsecond
	// lowThreshold is the slow log's threshold below which quick commands may reach it.
	lowThreshold = time.Millisecond
)

// isQuick reports whether a request can go without being timed singly.
func (cmd *command) isQuick(args resp.Request) bool {
	return cmd.flags&fast != 0 && len(args) <= quickWords
}

// view is who is looking at a session's commands. It is decided once per
// batch, so that while nobody is, a quick command pays for one test.
type view struct {
	closely   bool          // quick commands are observed too
	threshold time.Duration // of the slow log; negative for none
	monitored bool

	lines   []byte // for the monitors
	settled int    // how much of them stays if an EXEC or a script starts over

	// As the observed command began:
	start, shown int // the lengths of the replies and of lines
	queued       *queue
}

// beginBatch comes before the first request of a batch.
func (s *Session) beginBatch() {
	l, now := &s.ledger, s.engine.Clock.Steady()
	l.began, l.since, l.timed, l.mark, l.markedAt = now, now, 0, now, 0
	s.updateView()
}

func (s *Session) updateView() {
	v := &s.view
	v.threshold, v.monitored = s.engine.Settings.Current().SlowLogThreshold, s.engine.feed.watched.Load()
	v.closely = v.monitored || v.threshold >= 0 && v.threshold < lowThreshold
}

// beginObserving comes before a command that is timed singly.
func (s *Session) beginObserving(cmd *command, args [][]byte) {
	l, v := &s.ledger, &s.view
	v.start, v.shown, v.queued = len(s.batch.reply.Buf), len(v.lines), s.multi
	s.showBefore(cmd, args)
	v.settled = len(v.lines)
	if l.markedAt != len(s.batch.ends) {
		l.mark = s.engine.Clock.Steady()
	}
}

// endObserving comes after it, and tells whoever is looking.
func (s *Session) endObserving(cmd *command, args [][]byte, err error) {
	s.finish(err)
	l, v := &s.ledger, &s.view
	took, reply, queued := s.lap(), s.batch.reply.Buf[v.start:], v.queued
	v.queued = nil
	if s.deputy == nil {
		outcome := outcomeOf(err, reply)
		if err == nil && outcome != nil {
			l.countError(outcome)
		}
		l.count(cmd, outcome).took += took
	}
	if isRejection(err) {
		v.settled = v.shown
		s.restartNested()
		return
	}
	if len(l.nested.entries) > 0 {
		l.take(&l.nested)
	}
	if cmd.flags&admin != 0 {
		s.updateView() // it may have been CONFIG SET or MONITOR
	}
	// What the plain port has only passed on is timed by the node that runs it.
	if ranHere := err != nil || len(reply) > 0; ranHere && v.threshold >= 0 && took >= v.threshold {
		s.logSlow(cmd, args, queued, took)
	}
	if s.showAfter(cmd, args); len(v.lines) >= chunkSize {
		s.postLines()
	}
}

// lap returns the time since the ledger's mark, and moves that to now.
func (s *Session) lap() time.Duration {
	l, now := &s.ledger, s.engine.Clock.Steady()
	took := now - l.mark
	l.timed += now - max(l.mark, l.since)
	l.mark, l.markedAt = now, len(s.batch.ends)+1
	if took > quickTime {
		s.nowLasts = 0
	}
	return took
}

// showBefore and showAfter put lines in Redis's order: a script comes before
// its commands, and EXEC after them.
func (s *Session) showBefore(cmd *command, args [][]byte) {
	if s.view.monitored && cmd.isScript() {
		s.show(cmd, args)
	}
}

func (s *Session) showAfter(cmd *command, args [][]byte) {
	if s.view.monitored && !cmd.isScript() {
		s.show(cmd, args)
	}
}

// outcomeOf returns the error of a handler, or else the one that it wrote: a
// script may return one, and the plain port may pass one on.
func outcomeOf(err error, reply resp.Reply) error {
	if err == nil && reply.Is('-') {
		return reply.Err()
	}
	return err
}

// noteNested notes a command that EXEC or a script has run.
func (s *Session) noteNested(cmd *command, args [][]byte, outcome error) {
	s.ledger.nested.count(cmd, outcome)
	if outcome != nil && !s.inScript() { // a script's errors are not replies
		s.ledger.nested.countError(outcome)
	}
	s.showAfter(cmd, args)
}

// inScript reports whether a script is running.
func (s *Session) inScript() bool { return s.host.session != nil }

// restartNested forgets the commands and the memory of an attempt at an EXEC or a script.
func (s *Session) restartNested() {
	s.ledger.nested.clear()
	s.view.lines = s.view.lines[:s.view.settled]
	s.host.finished = 0
	s.calls[0].rest = nil
	s.host.allowance.memory.Release()
}
