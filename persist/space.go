package persist

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// Disk space is reserved in steps, which grow with the log.
const (
	minStep = 64 << 10
	maxStep = 8 << 20
)

// The log leaves some of the disk free: minSpare, and the size of the newest
// snapshot up to maxSpare. A small disk can fill before a snapshot gets going,
// and without room for one the log could never be trimmed.
const (
	minSpare = 256 << 10
	maxSpare = 16 << 20
)

// fullPause is how long a full disk is believed without asking again.
const fullPause = 50 * time.Millisecond

// space is the journal's account of reserved disk space. A record is accepted
// only if its room is certain, so a full disk refuses a write before it is
// visible instead of failing it after.
type space struct {
	reserving    sync.Mutex            // held to reserve; taken before journal.mu
	free         func() (int64, error) // asks the disk
	snapshotSize atomic.Int64

	// Guarded by journal.mu:
	room      int64 // reserved, and not yet written
	step      int64
	full      error     // why the last reservation that a write needed failed
	fullAt    time.Time // when that was
	fullSince time.Time // when the first in a row failed
}

// spend accounts for a frame.
func (j *journal) spend(size int64) {
	j.written += size
	if j.room = max(j.room-size, 0); j.room < j.step/2 {
		j.nudge()
	}
}

// topUp reserves ahead of need, so that Commit seldom has to.
func (j *journal) topUp() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.room < j.step/2 || j.full != nil {
		_ = j.extend(max(j.step/2, j.room+1)) // nothing is refused until a write needs the room
	}
}

// reserve makes room at least size for a write that needs it, and notes a failure.
func (j *journal) reserve(size int64) error {
	if j.full != nil && time.Since(j.fullAt) < fullPause {
		return j.full
	}
	err := j.extend(size)
	if err != nil {
		if j.full == nil {
			j.logger.Error("the log has no room; writes are refused until there is some", "error", err)
			j.fullSince = time.Now()
			j.nudge()
		}
		j.full, j.fullAt = err, time.Now()
	}
	return err
}

// extend makes room at least size. It is called with mu held, and lets go of it meanwhile.
func (j *journal) extend(size int64) error {
	j.mu.Unlock()
	j.reserving.Lock()
	defer j.reserving.Unlock()
	j.mu.Lock()
	if j.room >= size {
		return nil
	}
	least := max(size-j.room, minStep)
	n := max(least, j.step)
	j.mu.Unlock()
	err := j.take(n)
	if err != nil && n > least {
		n = least
		err = j.take(n)
	}
	j.mu.Lock()
	if err != nil {
		j.step = minStep
		return err
	}
	if j.full != nil {
		j.logger.Info("the log has room again")
	}
	j.room, j.full = j.room+n, nil
	j.step = min(max(j.written/8, minStep), 2*n, maxStep)
	return nil
}

// take reserves n bytes, unless that would leave too little for a snapshot.
func (j *journal) take(n int64) error {
	free, err := j.free()
	if err != nil {
		return err
	}
	if free-n < minSpare+min(j.snapshotSize.Load(), maxSpare) {
		return syscall.ENOSPC
	}
	return j.log.Reserve(n)
}

// filledAfter reports whether the disk is full, and became so after t.
func (j *journal) filledAfter(t time.Time) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.full != nil && j.fullSince.After(t)
}

// follow tells the journal of the newest snapshot.
func (j *journal) follow(newest generation) {
	j.snapshot.Store(newest.cursor.Segment)
	j.snapshotSize.Store(newest.size)
}
