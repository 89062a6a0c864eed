package cluster

import (
	"slices"
	"time"

	"seep/internal/config"
)

// saver decides which group makes a snapshot. They do so one at a time.
type saver struct {
	busy bool

	// A round is a snapshot of every group that has changed, as SAVE and the
	// save setting ask for.
	round  []*group      // those yet to be saved; nil outside a round
	ending chan struct{} // closed at its end, unless it is nil
	next   chan struct{} // not nil if another has been asked for
	rounds int
	began  time.Time
	last   time.Time // when one last ended
	took   time.Duration
}

func (c *Cluster) scheduleSave() {
	s := &c.saver
	if s.busy {
		return
	}
	c.maintainRound()
	var due *group
	for _, g := range c.groups {
		if g.canSave() && c.needsSave(g) && (due == nil || g.unsaved() > due.unsaved()) {
			due = g
		}
	}
	if due == nil {
		return
	}
	s.busy = true
	asked := slices.Contains(s.round, due)
	due.save(func(saved bool) {
		if s.busy = false; saved {
			s.round = slices.DeleteFunc(s.round, func(g *group) bool { return asked && g == due })
			c.scheduleSave()
		}
	})
}

func (g *group) unsaved() int64 { return g.log.Bytes(g.log.BaseIndex(), g.dispatched) }

func (c *Cluster) needsSave(g *group) bool {
	// A quiet group would otherwise keep the busy ones' segments for ever.
	holdsOut := slices.Contains(c.writer.holdouts, g.number) && c.writer.size > max(2*segmentSize, c.snapshotBytes())
	forLearner := g.teaches() && g.predatesMembers()
	return forLearner || g.unsaved() > g.logLimit() || g.unsaved() > 0 && (holdsOut || slices.Contains(c.saver.round, g))
}

// maintainRound ends a round that is done, and starts one that is due.
func (c *Cluster) maintainRound() {
	s, now := &c.saver, c.wall()
	due := func(rule config.SaveRule) bool {
		return now.Sub(s.last) >= rule.After && c.unsavedChanges() >= max(rule.Changes, 1)
	}
	if s.round == nil && (s.next != nil || slices.ContainsFunc(c.opts.Settings.Current().Save, due)) {
		s.round, s.ending, s.next, s.began = append([]*group{}, c.groups...), s.next, nil, now
	}
	s.round = slices.DeleteFunc(s.round, func(g *group) bool { return g.changes == g.savedChanges || g.unsaved() == 0 })
	if s.round != nil && len(s.round) == 0 {
		if s.ending != nil {
			close(s.ending)
		}
		s.round, s.ending, s.rounds, s.last, s.took = nil, nil, s.rounds+1, now, now.Sub(s.began)
	}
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
