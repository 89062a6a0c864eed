package persist

import (
	"sync"

	"seep/internal/errcode"
	"seep/persist/disk"
)

// headroom is how much more data a [Reserve] covers than a node has. A node of
// a cluster cannot refuse what its leaders have accepted, and they hear late that it is full.
const headroom = 2 << 20

// Reserve is the reserve of a cluster's node, which has a log and snapshots of
// its own kind. Its methods are safe for concurrent use, and wait for the disk.
// They take the bytes that the log has written since the start as logEnd.
type Reserve struct {
	mu        sync.Mutex
	reserve   reserve
	snapshots int   // that are being written
	beganAt   int64 // logEnd when the last of them began
}

// NewReserve returns the reserve of a directory.
func NewReserve(dir *disk.Dir) *Reserve { return &Reserve{reserve: reserve{dir: dir}} }

// Refill fits the reserve to so many bytes of data, and returns what the disk has left.
func (r *Reserve) Refill(data, logEnd int64) Budget {
	r.mu.Lock()
	defer r.mu.Unlock()
	whole := r.reserve.refill(data + headroom)
	if !whole && !r.reserve.inUse() {
		r.takeWhatIsLeft(reserveSize(data + headroom))
	}
	now := reserve{dir: r.reserve.dir}
	now.measure()
	usable := now.usable
	if !whole && now.dir.CanHold() {
		usable = now.dir.Held() // what the reserve could not take, as under a quota, is not to be had
	}
	if r.reserve.saving {
		// What the snapshot has taken so far was set aside for it, and must not count twice.
		usable = min(usable+snapshotSize(data), r.reserve.usable-(logEnd-r.beganAt))
	}
	return Budget{Usable: usable, Data: data, Whole: whole}
}

// takeWhatIsLeft grows the reserve toward size under a quota, of which the count of free bytes says nothing.
func (r *Reserve) takeWhatIsLeft(size int64) {
	dir := r.reserve.dir
	free, _ := dir.Free() // what cannot be counted is not counted on
	for step := min(size-dir.Held(), free) / 2; step >= minStep; step /= 2 {
		_ = dir.Hold(dir.Held() + step) // a smaller step may fit
	}
}

// BeginSnapshot keeps the reserve for a snapshot, until EndSnapshot.
func (r *Reserve) BeginSnapshot(logEnd int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.snapshots++
	r.beganAt = logEnd
	r.reserve.beginSnapshot()
}

// EndSnapshot follows BeginSnapshot, once the files that the snapshot replaces are gone.
func (r *Reserve) EndSnapshot() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.snapshots--
	r.reserve.saving = r.snapshots > 0
}

// Budget is the space that a disk has left, and what it may be spent on.
type Budget struct {
	Usable int64 // bytes that are free or in the reserve
	Data   int64 // bounds the bytes that the keys would take in snapshots
	Whole  bool  // the reserve has its full size
}

// Surplus returns the bytes that the reserve has no need of.
func (b Budget) Surplus() int64 {
	if !b.Whole {
		return 0
	}
	return max(0, b.Usable-reserveSize(b.Data+headroom)-minFree)
}

// Writes returns how many bytes of effects leave the reserve whole. Each takes a
// byte of the log, and a byte and a quarter of the reserve.
func (b Budget) Writes() int64 { return b.Surplus() / 9 * 4 }

// Removals returns how many bytes of effects that only remove may be logged. They
// leave enough for a snapshot if there is enough now, and else for one after a flush.
func (b Budget) Removals() int64 {
	keep := snapshotSize(b.Data)
	if b.Usable < keep {
		keep = emptySnapshot
	}
	return max(0, b.Usable-keep-minRemovals/2)
}

// Covers reports whether n more bytes of data leave enough for a snapshot, and for some removals.
func (b Budget) Covers(n int64) bool { return b.Usable-n >= snapshotSize(b.Data+n)+minRemovals }

// Fits reports whether n more bytes on disk leave enough for a snapshot after a flush.
func (b Budget) Fits(n int64) bool { return b.Usable-n >= emptySnapshot }

// NoRoom returns the reply to a write that is refused for want of disk space.
func NoRoom(reason error) error {
	return errcode.Misconf.Errorf("the log has no room (%w), so writes are refused until there is some; nothing was changed", cause(reason))
}
