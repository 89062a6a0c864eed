package persist

import (
	"sync"
	"syscall"
	"time"

	"seep/store"
)

// The log's room is allocated in steps, which grow with the log and shrink as the disk fills.
const (
	minStep      = 64 << 10
	maxStep      = 8 << 20
	stepsPerDisk = 16 // a step takes at most this part of what is free
)

// crampedFree is how little has to be free for the fallback to go, so that it goes before a write is refused.
const crampedFree = 2 << 20

// fullPause is how long a full disk is believed without asking again.
const fullPause = 50 * time.Millisecond

// space is the journal's account of its room: the disk space that is allocated
// to the log and not yet written. A record is accepted only if its room is
// certain, so a full disk refuses a write before it is visible instead of
// failing it after.
//
// The log gets room only while the reserve stays whole. On a full disk, a record
// that only removes may borrow from the reserve, since that is the way out.
type space struct {
	reserving sync.Mutex // held to get room, and guards reserve; taken before journal.mu
	reserve   reserve

	// Guarded by journal.mu:
	room      int64
	borrowed  bool // some of room is from the reserve, so only removals may use it
	step      int64
	full      error     // why the log could get no more room when it needed some
	fullAt    time.Time // when that was
	fullSince time.Time // when the first in a row failed
	reported  bool      // the server's log last said that there is no room
}

// spend accounts for a frame.
func (j *journal) spend(size int64) {
	j.written += size
	j.room = max(j.room-size, 0)
	if j.room < j.step/2 {
		j.nudge()
	}
}

// topUp gets room ahead of need, so that Commit seldom has to, and finds out
// when the disk has become full or has space again.
func (j *journal) topUp() {
	j.mu.Lock()
	defer j.mu.Unlock()
	// A disk at its brim fills and clears many times a second, which is one event for the server's log.
	if j.reported && j.full == nil && time.Since(j.fullAt) >= tick {
		j.reported = false
		j.unlocked(func() { j.logger.Info("the log has room again") })
	}
	if j.room >= j.step/2 && j.full == nil {
		return
	}
	err := j.extend(max(j.step/2, j.room+1))
	if err != nil && j.room < minStep/2 {
		j.markFull(err)
	}
}

// findRoom makes room at least size, for a frame that ends with effects. It is
// called with mu held, and lets go of it meanwhile.
func (j *journal) findRoom(size int64, effects []byte) error {
	err := j.full
	if err == nil || time.Since(j.fullAt) >= fullPause {
		if err = j.extend(size); err == nil {
			return nil
		}
		j.markFull(err)
	}
	if !store.OnlyRemoves(effects) {
		return err
	}
	return j.borrow(size, len(effects) > 0 && store.OnlyFlushes(effects))
}

// mayUse reports whether room holds a frame of some size that ends with effects.
func (j *journal) mayUse(size int64, effects []byte) bool {
	return size <= j.room && (!j.borrowed || store.OnlyRemoves(effects))
}

func (j *journal) markFull(err error) {
	first := j.full == nil
	j.full, j.fullAt = err, time.Now()
	if first {
		j.fullSince = j.fullAt
		j.nudge()
	}
	if !j.reported {
		j.reported = true
		j.unlocked(func() {
			j.logger.Error("the log has no room; writes are refused until there is some, but deletes go on", "error", err)
		})
	}
}

// extend makes room at least size, and free for any record to use.
func (j *journal) extend(size int64) (err error) {
	j.unlocked(j.reserving.Lock)
	defer j.reserving.Unlock()
	if j.room >= size && !j.borrowed {
		return nil
	}
	least := max(size-j.room, minStep)
	n, logEnd, room := max(least, j.step), j.written, j.room
	j.unlocked(func() {
		if free, err := j.reserve.dir.Free(); err == nil {
			n = max(least, min(n, free/stepsPerDisk))
		}
		err = j.take(n, logEnd, room)
		if err != nil && n > least {
			n = least
			err = j.take(n, logEnd, room)
		}
	})
	if err != nil {
		j.step = minStep
		return err
	}
	j.room += n
	j.borrowed, j.full = false, nil
	j.step = min(max(j.written/8, minStep), 2*n, maxStep)
	return nil
}

// take allocates n more bytes to the log, once the reserve covers what they may add to a snapshot.
func (j *journal) take(n, logEnd, room int64) error {
	if err := j.reserve.cover(j.reserve.data(logEnd)+room+n, n); err != nil {
		return err
	}
	return j.log.Reserve(n)
}

// borrow makes room at least size for a removal, from the reserve if need be.
func (j *journal) borrow(size int64, flush bool) (err error) {
	j.unlocked(j.reserving.Lock)
	defer j.reserving.Unlock()
	if j.room >= size {
		return nil
	}
	n, logEnd := max(size-j.room, minStep), j.written
	j.unlocked(func() {
		err = syscall.ENOSPC
		if j.reserve.lend(n, logEnd, flush) {
			err = j.log.Borrow(n)
		}
	})
	if err != nil {
		return err
	}
	j.room += n
	j.borrowed = true
	if j.full == nil { // topUp clears borrowed only while full is set
		j.markFull(syscall.ENOSPC)
	}
	return nil
}

// withReserve calls f while no room is being allocated, with the bytes written so far and the room.
func (j *journal) withReserve(f func(r *reserve, logEnd, room int64)) {
	j.reserving.Lock()
	defer j.reserving.Unlock()
	j.mu.Lock()
	logEnd, room := j.written, j.room
	j.mu.Unlock()
	f(&j.reserve, logEnd, room)
}

// refill fits the reserve to the data, and reports whether it is whole.
func (j *journal) refill() (whole bool) {
	j.withReserve(func(r *reserve, logEnd, room int64) { whole = r.refill(r.data(logEnd) + room) })
	return whole
}

// cramped reports whether the disk is full, or nearly so.
func (j *journal) cramped() bool {
	j.mu.Lock()
	full := j.full
	j.mu.Unlock()
	free, err := j.reserve.dir.Free()
	return full != nil || err == nil && free < crampedFree
}

// filledAfter reports whether the disk is full, and became so after t.
func (j *journal) filledAfter(t time.Time) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.full != nil && j.fullSince.After(t)
}

// follow tells the journal of the newest snapshot, and of the value of written at its cursor.
func (j *journal) follow(newest generation, logStart int64) {
	j.snapshot.Store(newest.cursor.Segment)
	j.withReserve(func(r *reserve, _, _ int64) { r.newestSize, r.logStart = newest.size, logStart })
}
