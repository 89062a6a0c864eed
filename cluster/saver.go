package cluster

import (
	"errors"
	"slices"
	"time"

	"seep/config"
	"seep/persist"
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
	c.tendRound()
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

func (g *group) unsaved() int64 { return g.log.Bytes(g.log.BaseIndex(), g.handed) }

func (c *Cluster) needsSave(g *group) bool {
	// A quiet group would otherwise keep the busy ones' segments for ever.
	holdsOut := slices.Contains(c.writer.holdouts, g.number) && c.writer.size > max(2*segmentSize, c.snapshotBytes())
	forLearner := g.teaches() && g.predatesMembers()
	return forLearner || g.unsaved() > g.logLimit() || g.unsaved() > 0 && (holdsOut || slices.Contains(c.saver.round, g))
}

// tendRound ends a round that is done, and starts one that is due.
func (c *Cluster) tendRound() {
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

// Persistence is a node's snapshots as SAVE and its kin see them. The methods
// are those of [persist.Keeper].
type Persistence struct{ cluster *Cluster }

// Persistence returns the node's snapshots.
func (c *Cluster) Persistence() Persistence { return Persistence{c} }

var errSaving = errors.New("Background save already in progress") //nolint:staticcheck // Redis's text

// request asks for a round, and returns a channel that is closed at its end.
func (p Persistence) request(onlyIfIdle bool) (done chan struct{}, err error) {
	c, s := p.cluster, &p.cluster.saver
	err = errStopped
	c.ask(func() {
		if err = nil; onlyIfIdle && (s.round != nil || s.next != nil) {
			err = errSaving
			return
		}
		if s.next == nil {
			s.next = make(chan struct{})
		}
		done = s.next
		c.scheduleSave()
	})
	return done, err
}

// Save returns once each of the node's replicas that has changed has a new snapshot.
func (p Persistence) Save() error {
	done, err := p.request(false)
	if err != nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-p.cluster.ctx.Done():
		return errStopped
	}
}

// BackgroundSave starts what Save does, unless that is under way.
func (p Persistence) BackgroundSave() error {
	_, err := p.request(true)
	return err
}

// ScheduleSave starts what Save does as soon as it can.
func (p Persistence) ScheduleSave() {
	_, _ = p.request(false) // fails only on a node that has stopped
}

// Status returns the state of the node's snapshots and log.
func (p Persistence) Status() (status persist.Status) {
	c, s := p.cluster, &p.cluster.saver
	c.ask(func() {
		status = persist.Status{
			Changes: c.unsavedChanges(), Saving: s.round != nil, Scheduled: s.next != nil,
			Saves: s.rounds, SavedAt: s.last, Took: s.took,
			Logged: true, LogSize: c.writer.size, SnapshotSize: c.snapshotBytes(),
		}
	})
	return status
}
