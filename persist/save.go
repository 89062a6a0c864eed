package persist

import (
	"context"
	"errors"
	"fmt"
	"time"

	"seep/persist/disk"
	"seep/persist/snapshot"
	"seep/persist/wal"
	"seep/store"
)

// ErrBusy is the error of BackgroundSave while a snapshot is being made.
var ErrBusy = errors.New("a snapshot is being made already")

// rollPoint is where the log was rolled for a snapshot. If that snapshot fails
// the next one uses it again, so that retries do not pile up segments.
type rollPoint struct {
	cursor  wal.Cursor
	written int64 // journal.written at the time
	reset   bool  // the log had failed
}

// Save makes a snapshot, after the one being made if there is one. Other clients go on meanwhile.
func (k *Keeper) Save() error {
	select {
	case k.saving <- struct{}{}:
	case <-k.ctx.Done():
		return k.ctx.Err()
	}
	defer func() { <-k.saving }()
	return k.save(k.ctx)
}

// BackgroundSave starts a snapshot. Status tells how it went.
func (k *Keeper) BackgroundSave() error {
	select {
	case k.saving <- struct{}{}:
	default:
		return ErrBusy
	}
	go func() { // Close waits for saving
		defer func() { <-k.saving }()
		_ = k.save(k.ctx) // it is logged, and kept for Status
	}()
	return nil
}

// ScheduleSave asks for a snapshot that begins after this call, as soon as one can.
func (k *Keeper) ScheduleSave() {
	k.asked.Add(1)
	k.nudge()
}

// save makes a snapshot and notes the outcome. The caller holds saving.
func (k *Keeper) save(ctx context.Context) error {
	began, changes, asked := time.Now(), k.opts.Store.Changes(), k.asked.Load()
	memory := k.opts.Memory.Used()
	if k.dir != nil && !k.snapshotFits() {
		k.dropFallback()
	}
	made, point, err := k.snapshot(ctx)
	if disk.IsFull(err) && k.dropFallback() {
		made, point, err = k.snapshot(ctx)
	}
	if err == nil && !made.sole && point.written-k.logStart > maxFallbackRatio*made.size {
		// A second snapshot is a far smaller fallback than the log before the first.
		k.adopt(made, point)
		if !k.snapshotFits() {
			k.dropFallback()
		} else if second, at, err := k.snapshot(ctx); err == nil {
			made, point = second, at
		} else if disk.IsFull(err) {
			k.dropFallback()
		}
	}
	if err == nil {
		k.adopt(made, point)
	} else if errors.Is(err, context.Canceled) {
		return err
	}
	if k.dir != nil {
		k.regainSpace()
	}

	// The server's log may be on the frozen disk too, so no line is written under mu.
	took := time.Since(began)
	k.mu.Lock()
	k.triedAt, k.took, k.saveErr = time.Now(), took, err
	if err != nil {
		k.failures++
		k.mu.Unlock()
		k.opts.Logger.Error("the snapshot failed", "error", err)
		return fmt.Errorf("the snapshot failed: %w", cause(err))
	}
	k.savedAt, k.savedChanges = made.reading, changes
	k.unsaved, k.answered, k.failures = 0, asked, 0
	k.savedMemory = max(memory, k.opts.Memory.Used())
	k.saves++
	k.mu.Unlock()
	k.opts.Logger.Info("snapshot saved", "file", made.name(), "bytes", made.size, "took", took.Round(time.Millisecond))
	return nil
}

func (k *Keeper) adopt(made generation, point rollPoint) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.newest, k.logStart = made, point.written
}

// snapshot rolls the log, writes the store, and removes what is no longer needed.
func (k *Keeper) snapshot(ctx context.Context) (made generation, point rollPoint, err error) {
	if k.dir == nil {
		if err := k.openLate(); err != nil {
			return made, point, err
		}
	}
	if point, err = k.roll(); err != nil {
		return made, point, err
	}
	j := k.journal
	j.refill() // the roll may have drawn on the reserve, and has freed as much
	j.withReserve(func(r *reserve, _, _ int64) { r.beginSnapshot() })
	defer j.withReserve(func(r *reserve, _, _ int64) { r.saving = false })
	made.cursor, made.sole = point.cursor, point.reset || !k.logged
	made.size, err = snapshot.Write(k.dir, made.name(), store.Format, func(w *snapshot.Writer) ([]byte, error) {
		err := k.opts.Store.Snapshot(func(image *store.Image) error {
			if !k.logged {
				image.Position = store.Position(j.last.Load())
			}
			return errors.Join(ctx.Err(), AddImage(w, image))
		})
		if err == nil && !point.reset {
			// Else a power cut could leave one shard with half of a record that the log has lost.
			err = j.sync()
		}
		made.reading = k.opts.Clock.Read()
		return made.encode(), err
	})
	if err != nil {
		return made, point, err
	}

	k.pending = nil
	j.follow(made, point.written)
	if made.sole {
		k.prune(made)
	} else {
		k.prune(k.newest)
	}
	if point.reset {
		j.heal()
	}
	j.note()
	return made, point, nil
}

// openLate opens the directory of a server that began with nothing to store.
func (k *Keeper) openLate() error {
	if path := k.opts.Settings.Current().Dir; HoldsData(path) {
		return errors.New("another server has put its data in dir since this one started")
	}
	return k.openDir()
}

func (k *Keeper) roll() (rollPoint, error) {
	j := k.journal
	failed := j.failed()
	if k.pending != nil && k.pending.reset == failed {
		return *k.pending, nil
	}
	point, roll := rollPoint{reset: failed}, j.log.Roll
	if failed {
		roll = j.log.Reset
	}
	point.written, _, _ = j.health()
	var err error
	if point.cursor, err = roll(); err != nil {
		_ = j.sync() // lets the journal see whether the log itself has failed
		return point, err
	}
	k.pending = &point
	return point, nil
}

// prune removes the snapshots and the log from before a generation. What it
// fails to remove only takes up space until the next time.
func (k *Keeper) prune(oldest generation) {
	numbers, err := k.dir.List(snapshots)
	if err == nil {
		err = k.journal.log.Trim(oldest.cursor)
	}
	for _, n := range numbers {
		if err == nil && n < oldest.cursor.Segment {
			err = k.dir.Remove(snapshots.Name(n))
		}
	}
	if err != nil {
		k.opts.Logger.Warn("old files could not be removed", "error", err)
	}
}

// snapshotFits reports whether a snapshot can do without the reserve.
func (k *Keeper) snapshotFits() (fits bool) {
	k.journal.withReserve(func(r *reserve, logEnd, _ int64) {
		free, err := r.dir.Free()
		fits = err != nil || free >= snapshotSize(r.data(logEnd))
	})
	return fits
}

// regainSpace makes the reserve whole and gets the log room, at the cost of the
// fallback if need be. The caller holds saving.
func (k *Keeper) regainSpace() {
	j := k.journal
	if (!j.refill() || j.cramped()) && k.dropFallback() {
		j.refill()
	}
	if k.logged {
		j.topUp()
	}
}

// hasFallback reports whether the directory holds files from before a generation.
func hasFallback(dir *disk.Dir, newest generation) bool {
	segments, err := dir.List(wal.Segments)
	if err == nil && len(segments) > 0 && segments[0] < newest.cursor.Segment {
		return true
	}
	numbers, err := dir.List(snapshots) // a crash in prune leaves these without their log
	return err == nil && len(numbers) > 0 && numbers[0] < newest.cursor.Segment
}

// dropFallback makes room on a full disk, and reports whether there was anything to remove.
func (k *Keeper) dropFallback() bool {
	if k.dir == nil || !hasFallback(k.dir, k.newest) {
		return false
	}
	k.opts.Logger.Warn("the disk is nearly full; removing the older snapshot and its log")
	k.prune(k.newest)
	return true
}
