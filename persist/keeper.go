// Package persist keeps a lone node's store on disk: a log of effects, snapshots
// that trim it, and recovery from the two.
//
// No reply is sent before the records that it depends on are in the kernel, or,
// under appendfsync always, on the disk. The directory holds the newest snapshot,
// the one before it, and the log since that older one. Recovery either rebuilds
// every record that is known to have been synced, or refuses and changes nothing.
//
// docs/persistence.md describes the files.
package persist

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/persist/disk"
	"seep/store"
)

// tick paces the background work. Only tests change it.
var tick = time.Second

// Options are the parts that a Keeper works with.
type Options struct {
	Settings *config.Live
	Store    *store.Store // passive and empty
	Memory   *store.Memory
	Clock    *clock.Clock
	Logger   *slog.Logger
	Hook     disk.Hook // nil outside tests
}

// Keeper keeps one store in one directory. Its methods are safe for concurrent use.
type Keeper struct {
	opts   Options
	logged bool // appendonly, which is fixed at start

	ctx    context.Context // ends the background work
	stop   context.CancelFunc
	work   sync.WaitGroup
	nudges chan struct{}
	asked  atomic.Int64 // calls of ScheduleSave

	// saving is a lock, held while a snapshot is made. It guards dir and pending.
	saving  chan struct{}
	dir     *disk.Dir // nil until there is something to store
	pending *rollPoint

	mu      sync.Mutex // guards the rest; dir, journal and newest change under both mu and saving
	journal *journal   // nil while dir is
	history
}

// Journal returns the journal for the store, which is nil when appendonly is no.
func (k *Keeper) Journal() store.Journal {
	if !k.logged {
		return nil
	}
	return k.journal
}

// Start begins the background work: syncs, reservations and snapshots.
func (k *Keeper) Start() {
	if k.logged {
		follow := func(s *config.Settings) { k.journal.always.Store(s.AppendFsync == "always") }
		k.opts.Settings.OnChange(follow)
		follow(k.opts.Settings.Current())
	}
	k.work.Go(func() { k.every(nil, k.syncLog) })
	k.work.Go(func() { k.every(k.nudges, k.tend) })
}

// every calls f at each tick, and whenever early yields, until Close.
func (k *Keeper) every(early <-chan struct{}, f func()) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-k.ctx.Done():
			return
		case <-ticker.C:
		case <-early:
		}
		f()
	}
}

func (k *Keeper) nudge() {
	select {
	case k.nudges <- struct{}{}:
	default:
	}
}

// syncLog has a goroutine to itself because a sync can take seconds. The journal
// keeps and reports its own failures.
func (k *Keeper) syncLog() {
	k.mu.Lock()
	j := k.journal
	k.mu.Unlock()
	if j == nil {
		return
	}
	if j.clockStepped() {
		j.note()
	}
	if k.opts.Settings.Current().AppendFsync == "no" {
		_ = j.flush()
	} else {
		_ = j.sync()
	}
}

// Final says whether Close makes a last snapshot of a store that has changed.
type Final int

// The choices for Final.
const (
	SaveIfConfigured Final = iota // unless the settings store nothing
	SaveAlways
	SaveNever
)

// PrepareClose makes the last snapshot ahead of Close if its failure would lose
// changes or was asked to be known, so that the server can choose to go on.
func (k *Keeper) PrepareClose(final Final) error {
	status := k.Status()
	if final == SaveAlways || k.wantsFinal(final) && (!k.logged || status.Unlogged) {
		return k.Save()
	}
	return nil
}

// Close makes the last snapshot, closes the log and unlocks the directory. No
// client may write any more. It fails if changes that should be on disk may not be.
func (k *Keeper) Close(final Final) error {
	k.stop()
	k.work.Wait()
	k.saving <- struct{}{} // for good
	var err error
	if k.wantsFinal(final) {
		err = k.save(context.Background())
	}
	if k.dir == nil {
		return err
	}
	k.journal.note()
	logErr := errors.Join(k.journal.flush(), k.journal.log.Close())
	if k.logged && logErr == nil {
		err = nil // the log has it all
	}
	return errors.Join(err, logErr, k.dir.Close())
}

func (k *Keeper) wantsFinal(final Final) bool {
	status := k.Status()
	configured := k.logged || len(k.opts.Settings.Current().Save) > 0
	return (final == SaveAlways || final == SaveIfConfigured && configured) && (status.Changes > 0 || status.Unlogged)
}
