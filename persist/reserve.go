package persist

import (
	"syscall"

	"seep/persist/disk"
	"seep/store"
)

const (
	// emptySnapshot bounds the size of a snapshot without keys, and of the new segment that comes with it.
	emptySnapshot = 256 << 10
	// maxPadding bounds what is lost by filling up the last page of each shard.
	maxPadding = store.Shards * 4096
	// minRemovals is the least that the reserve holds for records that only remove.
	minRemovals = 512 << 10
	// minFree is what growth leaves free, for the file system's own needs.
	minFree = 128 << 10
)

// snapshotSize bounds the size of a snapshot of so many bytes of data.
func snapshotSize(data int64) int64 {
	return emptySnapshot + data + data/8 + min(3*data, maxPadding)
}

// reserveSize is what the reserve has to hold for so many bytes of data.
func reserveSize(data int64) int64 { return snapshotSize(data) + minRemovals + data/8 }

// reserve decides how much disk space is held back, and who may use it.
//
// It holds enough for the next snapshot, and for the removals that come before
// that one is done. The snapshot lets all older files go, and they are at least
// as large as it is, so their space makes the reserve whole again. Thus a full
// disk never keeps the files from shrinking to what the data needs.
type reserve struct {
	dir    *disk.Dir
	memory *store.Memory
	logged bool // every change is in the log

	newestSize int64 // of the newest snapshot
	logStart   int64 // journal.written at its cursor

	saving bool  // a snapshot is being written
	draws  int64 // Dir.Draws when it began
	usable int64 // the bytes held or free then, less those lent since
}

// data bounds the bytes that the keys would take in a snapshot. Memory alone
// would do, but large collections take several times more there than in a file.
func (r *reserve) data(logEnd int64) int64 {
	if !r.logged {
		return r.memory.Used()
	}
	return min(r.memory.Used(), r.newestSize+logEnd-r.logStart)
}

// inUse reports whether a snapshot is drawing on the reserve. Whatever is free then was freed for that snapshot.
func (r *reserve) inUse() bool { return r.saving && r.dir.Draws() != r.draws }

// cover sizes the reserve for so much data, unless that would leave less than spare bytes free.
func (r *reserve) cover(data, spare int64) error {
	free, err := r.dir.Free()
	if err != nil {
		return err
	}
	size := reserveSize(data)
	if r.saving { // the snapshot may hold keys that have gone since
		size = max(size, r.dir.Held())
	}
	if r.inUse() || free-spare-minFree < size-r.dir.Held() {
		return syscall.ENOSPC
	}
	return r.dir.Hold(size)
}

// refill brings the reserve as near to its size for so much data as the disk
// allows, and reports whether it is whole. It keeps a small surplus, or the file
// would be resized each time that the log gets room.
func (r *reserve) refill(data int64) bool {
	size, held := reserveSize(data), r.dir.Held()
	switch {
	case r.inUse():
		return false
	case held >= size && (r.saving || held <= size+size/4+2*maxStep):
		return true
	}
	free, err := r.dir.Free()
	if err != nil {
		return false
	}
	missing := min(size-held, free)
	return r.dir.Hold(held+missing) == nil && held+missing == size
}

// lend reports whether the log may take n bytes for removals. They leave enough
// for the snapshot if there is enough now, and else for a snapshot after a
// flush. A flush itself may always have them.
func (r *reserve) lend(n, logEnd int64, flush bool) bool {
	if !r.saving {
		r.measure()
	}
	keep := snapshotSize(r.data(logEnd))
	if r.usable < keep {
		keep = emptySnapshot + minStep
	}
	if r.usable-n < keep && !flush {
		return false
	}
	r.usable -= n
	return true
}

func (r *reserve) measure() {
	free, _ := r.dir.Free() // after an error, assume that nothing is free
	r.usable = r.dir.Held() + min(free, 1<<62)
}

// beginSnapshot keeps the reserve for a snapshot, until saving is cleared.
func (r *reserve) beginSnapshot() {
	r.measure()
	r.saving, r.draws = true, r.dir.Draws()
}
