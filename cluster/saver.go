package cluster

import (
	"slices"
	"syscall"
	"time"

	"seep/internal/config"
)

// saver decides which group makes a snapshot. They do so one at a time.
type saver struct {
	busy bool

	round   *saveRound // nil unless one is under way
	next    *saveRound // nil unless another has been asked for
	retryAt int        // the tick before which the save setting starts no round
	rounds  int
	last    time.Time // when one last succeeded
	took    time.Duration

	err      error // why the last snapshot failed, if it did
	failures int   // in a row
}

// saveRound is a snapshot of every group that has changed, as SAVE and the save setting ask for.
type saveRound struct {
	groups []*group // those yet to be saved
	began  time.Time
	err    error
	done   chan struct{} // closed at its end
}

func newSaveRound() *saveRound { return &saveRound{done: make(chan struct{})} }

// awaits reports whether a round, which may be nil, has yet to save a group.
func (r *saveRound) awaits(g *group) bool { return r != nil && slices.Contains(r.groups, g) }

func (c *Cluster) scheduleSave() {
	s := &c.saver
	if s.busy {
		return
	}
	c.maintainRound()
	var due *group
	for _, g := range c.groups {
		if c.ticks >= g.retrySaveAt && g.canSave() && c.needsSave(g) && (due == nil || g.unsaved() > due.unsaved()) {
			due = g
		}
	}
	if due == nil {
		return
	}
	s.busy = true
	asked := s.round.awaits(due)
	due.save(func(saved bool, err error) {
		s.busy = false
		switch {
		case err != nil:
			c.saveFailed(due, err)
		case !saved:
			due.retrySaveAt = c.ticks + 2 // so that the other groups get a turn
		default:
			s.err, s.failures = nil, 0
			if asked {
				s.round.groups = slices.DeleteFunc(s.round.groups, func(g *group) bool { return g == due })
			}
			c.scheduleSave()
		}
	})
}

// saveFailed handles a snapshot that did not fit on the disk. It ends the round, or SAVE would wait for ever.
func (c *Cluster) saveFailed(g *group, err error) {
	const maxPauses = 5
	s := &c.saver
	if s.failures == 0 {
		g.logger().Error("cannot make a snapshot; will keep trying", "error", err)
	}
	s.err = syscall.ENOSPC // err names files, which are no business of clients
	s.failures++
	s.retryAt = c.ticks + min(s.failures, maxPauses)*electionTicks
	g.retrySaveAt = s.retryAt
	if s.round != nil {
		s.round.err = s.err
		close(s.round.done)
		s.round = nil
	}
}

func (g *group) unsaved() int64 { return g.log.Bytes(g.log.BaseIndex(), g.dispatched) }

func (c *Cluster) needsSave(g *group) bool {
	if g.teaches() && g.predatesMembers() || g.unsaved() > g.logLimit() {
		return true
	}
	// A quiet group would otherwise keep the busy ones' segments for ever.
	holdsOut := slices.Contains(c.writer.holdouts, g.number) && c.writer.size > max(2*segmentSize, c.snapshotBytes())
	return g.unsaved() > 0 && (holdsOut || c.saver.round.awaits(g) || g.savesSpace())
}

// maintainRound starts a round that is due, and ends one that is done.
func (c *Cluster) maintainRound() {
	s, now := &c.saver, c.wall()
	due := func(rule config.SaveRule) bool {
		return now.Sub(s.last) >= rule.After && c.unsavedChanges() >= max(rule.Changes, 1)
	}
	if s.round == nil && s.next == nil && c.ticks >= s.retryAt && slices.ContainsFunc(c.opts.Settings.Current().Save, due) {
		s.next = newSaveRound()
	}
	if s.round == nil && s.next != nil {
		s.round, s.next = s.next, nil
		s.round.groups = slices.Clone(c.groups)
		s.round.began = now
	}
	r := s.round
	if r == nil {
		return
	}
	r.groups = slices.DeleteFunc(r.groups, func(g *group) bool { return g.changes == g.savedChanges || g.unsaved() == 0 })
	if len(r.groups) > 0 {
		return
	}
	close(r.done)
	s.round = nil
	s.rounds++
	s.last, s.took = now, now.Sub(r.began)
}

func (c *Cluster) unsavedChanges() (n uint64) {
	for _, g := range c.groups {
		n += g.changes - g.savedChanges
	}
	return n
}

func (c *Cluster) snapshotBytes() (n int64) {
	for _, g := range c.groups {
		n += g.fileSize
	}
	return n
}
