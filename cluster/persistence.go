package cluster

import (
	"errors"

	"seep/persist"
)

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
