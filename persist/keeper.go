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
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"seep/clock"
	"seep/config"
	"seep/persist/disk"
	"seep/persist/wal"
	"seep/store"
)

// ClusterFile is the name of the file that makes a directory a cluster node's.
const ClusterFile = "cluster.json"

// refuseCluster keeps what is made for a lone node's directory from a cluster node's.
func refuseCluster(path string) error {
	if _, err := os.Stat(filepath.Join(path, ClusterFile)); err != nil {
		return nil
	}
	return fmt.Errorf("%s holds the data of a cluster's node, which cannot be used alone: "+
		"start the server with its cluster-peers or cluster-join, or choose another dir", path)
}

// damagedSuffix takes a damaged snapshot out of use, and keeps it for inspection.
const damagedSuffix = ".damaged"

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

	mu      sync.Mutex // guards the rest; journal and newest change only under saving too
	journal *journal   // nil while dir is
	history
}

// Open locks the directory and recovers the store and the clock from it. The
// caller then starts the store with Journal, and calls Start.
func Open(opts Options) (*Keeper, error) {
	settings := opts.Settings.Current()
	if err := refuseCluster(settings.Dir); err != nil {
		return nil, err
	}
	k := &Keeper{opts: opts, logged: settings.AppendOnly, nudges: make(chan struct{}, 1), saving: make(chan struct{}, 1)}
	k.ctx, k.stop = context.WithCancel(context.Background())
	k.newest = origin
	k.describeRisks(settings)
	WarnOfRedisFiles(settings, opts.Logger)
	if settings.AppendOnly || len(settings.Save) > 0 || HoldsData(settings.Dir) {
		if err := k.openDir(); err != nil {
			return nil, err
		}
	}
	k.savedAt = opts.Clock.Read()
	return k, nil
}

// HoldsData reports whether there is a log or a lone node's snapshot at path.
func HoldsData(path string) bool {
	_, err := os.Stat(filepath.Join(path, wal.HeadName))
	return err == nil || slices.ContainsFunc([]disk.Series{snapshots, wal.Segments}, func(s disk.Series) bool {
		numbers, _ := disk.List(path, s) // what cannot be listed cannot be loaded either
		return len(numbers) > 0
	})
}

func (k *Keeper) describeRisks(settings *config.Settings) {
	log := k.opts.Logger
	switch {
	case settings.AppendOnly:
	case len(settings.Save) > 0:
		log.Warn("appendonly is no, so there is no log: a crash loses every count since the last snapshot, and lets blocked callers back in")
	default:
		log.Warn(`appendonly is no and save is "", so nothing is stored unless a client asks: any restart loses every change since, and lets blocked callers back in`)
	}
}

func (k *Keeper) openDir() error {
	dir, err := disk.Make(k.opts.Settings.Current().Dir)
	if err != nil {
		return err
	}
	dir.Hook = k.opts.Hook
	if err := k.recover(dir); err != nil {
		return errors.Join(err, dir.Close())
	}
	return nil
}

func (k *Keeper) recover(dir *disk.Dir) error {
	began, logger := time.Now(), k.opts.Logger
	r, err := recoverStore(dir, k.opts.Store)
	if err != nil {
		return refusal(dir, err)
	}
	for _, warning := range r.warnings {
		if disk.IsDamage(warning) {
			logger.Warn("a snapshot is unusable; what came before it and the log stand in, and nothing is lost", "error", warning)
		} else {
			logger.Warn(warning.Error())
		}
	}
	if err := dir.RemoveTemps(); err != nil {
		return err
	}
	for _, n := range r.damaged {
		if err := dir.Rename(snapshots.Name(n), snapshots.Name(n)+damagedSuffix); err != nil {
			return err
		}
	}
	log, err := r.tail.Open()
	if err != nil {
		return err
	}
	if r.reading != (clock.Reading{}) {
		k.opts.Clock.Resume(r.reading)
	}
	j := newJournal(dir, log, r.last(), k.opts.Clock, logger, k.nudge)
	j.follow(r.base)
	k.mu.Lock()
	k.dir, k.journal, k.newest, k.logStart = dir, j, r.base, -r.tail.Size
	k.unsaved, k.savedMemory = uint64(r.records), k.opts.Memory.Used()
	k.mu.Unlock()
	if slices.ContainsFunc(r.warnings, disk.IsDamage) {
		k.ScheduleSave()
	}
	if r.base.sole || r.tail.Fresh {
		k.prune(r.base)
	}
	logger.Info("data loaded", "dir", dir.Path(""), "snapshot", r.base.name(), "records", r.records, "took", time.Since(began).Round(time.Millisecond))
	return nil
}

// refusal adds the way out to an error from recoverStore.
func refusal(dir *disk.Dir, err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); ok || errors.Is(err, disk.ErrNewer) {
		return fmt.Errorf("cannot load the data, and nothing was changed: %w", err)
	}
	return fmt.Errorf("the data is damaged, and nothing was changed: %w\n"+
		"restore a backup, or keep what is left with: seep check %s --salvage NEW_DIR", err, dir.Path(""))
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
