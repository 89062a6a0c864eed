// Package wal is a write-ahead log: numbered, checksummed frames with opaque
// payloads, in a run of segment files.
//
// A frame survives the end of the process once Append returns, and a power cut
// once Sync does. Reading yields an unbroken run of frames, and fails rather than
// end before one that is known to have been synced. Sync, Reserve, Roll and Trim
// do their slow work without holding up Append.
//
// To use a log, Read it and then Open the Tail.
package wal

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"sync"

	"seep/persist/disk"
)

// copyLimit is the size above which a second write is cheaper than a copy.
const copyLimit = 64 << 10

// Log is an open log. Its methods are safe for concurrent use, except Close.
//
// After a failed write or sync the kernel may have dropped any unsynced page, so
// Append, Sync and Roll fail from then on, until Reset leaves that segment behind.
type Log struct {
	dir    *disk.Dir
	format uint32

	// Lock order: rolling, syncing, reserving, mu.
	rolling   sync.Mutex
	syncing   sync.Mutex
	reserving sync.Mutex
	headFile  *disk.File // written under syncing

	mu      sync.Mutex // guards the rest; held during a write, never during a sync
	active  *segment   // changed under all four locks
	head    head       // changed under syncing too
	next    uint64
	dirty   bool // a frame has been appended since the last sync began
	failure error
	buf     []byte
}

type segment struct {
	*disk.File
	id       uint64
	salt     uint32
	size     int64
	reserved int64 // the offset up to which space is allocated
}

// Open cuts off the torn bytes, syncs what was read, and returns the log, ready for Append.
func (t *Tail) Open() (*Log, error) {
	l := &Log{dir: t.dir, format: t.format, next: t.Next, head: head{start: t.Start, synced: t.Next - 1}}
	var err error
	if t.Fresh {
		l.active, err = l.create(t.Start.Segment)
	} else {
		l.active, err = t.cut()
	}
	if err != nil {
		return nil, err
	}
	if t.Fresh {
		err = t.dir.Publish(HeadName, func(f *disk.File) error { return f.Put(l.head.stamp(l.format).Encode(), 0) })
	}
	if err == nil {
		l.headFile, err = t.dir.OpenFile(HeadName)
	}
	if err != nil {
		return nil, errors.Join(err, l.active.Close())
	}
	if err := l.putHead(l.head); err != nil {
		return nil, errors.Join(err, l.active.Close(), l.headFile.Close())
	}
	return l, nil
}

// cut returns the segment in which the log ends, with nothing after its last whole frame.
func (t *Tail) cut() (*segment, error) {
	for _, id := range slices.Backward(t.segments[t.last+1:]) {
		if err := t.dir.Remove(Segments.Name(id)); err != nil {
			return nil, err
		}
	}
	if err := t.dir.Sync(); err != nil {
		return nil, err
	}
	// After kill -9, what was read may still be in the page cache alone.
	for _, id := range t.segments[:t.last] {
		f, err := t.dir.OpenFile(Segments.Name(id))
		if err != nil {
			return nil, err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return nil, err
		}
	}
	id := t.segments[t.last]
	f, err := t.dir.OpenFile(Segments.Name(id))
	if err != nil {
		return nil, err
	}
	s := &segment{File: f, id: id, salt: t.salt, size: t.end}
	if err := s.seal(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return s, nil
}

func (l *Log) create(id uint64) (*segment, error) {
	s := &segment{id: id, salt: rand.Uint32(), size: disk.StampSize}
	err := l.dir.Publish(Segments.Name(id), func(f *disk.File) error {
		return f.Put(segmentStamp(l.format, id, s.salt).Encode(), 0)
	})
	if err == nil {
		s.File, err = l.dir.OpenFile(Segments.Name(id))
	}
	return s, err
}

// seal frees the space after the last frame, and syncs.
func (s *segment) seal() error {
	if err := s.Truncate(s.size); err != nil {
		return err
	}
	return s.Sync()
}

// Append writes one frame and returns its number.
func (l *Log) Append(payload []byte) (uint64, error) {
	if len(payload) > MaxPayload {
		return 0, fmt.Errorf("a frame of %d bytes is larger than the log allows", len(payload))
	}
	sum := crc32.Checksum(payload, disk.Castagnoli)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure != nil {
		return 0, l.failure
	}
	s, number := l.active, l.next
	l.buf = header{number: number, synced: l.head.synced, length: uint32(len(payload)), sum: sum}.append(l.buf[:0], s.salt)
	if len(payload) <= copyLimit {
		l.buf = append(l.buf, payload...)
		l.failure = s.Put(l.buf, s.size)
	} else if l.failure = s.Put(l.buf, s.size); l.failure == nil {
		l.failure = s.Put(payload, s.size+Overhead)
	}
	if l.failure != nil {
		return 0, l.failure
	}
	s.size += Overhead + int64(len(payload))
	l.next, l.dirty = number+1, true
	return number, nil
}

// Sync makes the frames appended so far survive a power cut. If there are no
// new ones, it touches no file.
func (l *Log) Sync() error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.mu.Lock()
	last, dirty, failure := l.next-1, l.dirty, l.failure
	l.dirty = false
	l.mu.Unlock()
	if failure != nil || !dirty {
		return failure
	}
	if err := l.active.Sync(); err != nil {
		return l.fail(err)
	}
	return l.fail(l.putHead(head{start: l.head.start, synced: last}))
}

// putHead does not sync the head, which would double the cost of Sync: a head
// that lags is safe, and the frames that follow say the same.
func (l *Log) putHead(h head) error {
	l.mu.Lock()
	l.head = h
	l.mu.Unlock()
	return l.headFile.Put(h.stamp(l.format).Encode(), 0)
}

func (l *Log) syncHead(h head) error {
	if err := l.putHead(h); err != nil {
		return err
	}
	return l.headFile.Sync()
}

// fail keeps err, unless it is nil, as the reason not to trust the active segment.
func (l *Log) fail(err error) error {
	if err != nil {
		l.mu.Lock()
		l.failure = err
		l.mu.Unlock()
	}
	return err
}

// Reserve allocates disk space for n more bytes of frames than before. What is
// reserved and still unused carries over a Roll.
func (l *Log) Reserve(n int64) error { return l.reserve(n, (*disk.File).Reserve) }

// Borrow is Reserve, but draws on the directory's reserve if the disk is full.
func (l *Log) Borrow(n int64) error { return l.reserve(n, (*disk.File).Borrow) }

func (l *Log) reserve(n int64, allocate func(f *disk.File, offset, n int64) error) error {
	l.reserving.Lock()
	defer l.reserving.Unlock()
	s := l.active
	l.mu.Lock()
	from := max(s.reserved, s.size)
	l.mu.Unlock()
	if err := allocate(s.File, from, n); err != nil {
		return err
	}
	s.reserved = from + n
	return nil
}

// Roll starts a new segment, syncs the frames before it, and returns its cursor.
func (l *Log) Roll() (Cursor, error) {
	return l.roll(false, func(old *segment, cursor Cursor) error {
		if err := errors.Join(old.seal(), old.Close()); err != nil {
			return l.fail(err)
		}
		return l.fail(l.syncHead(head{start: l.head.start, synced: cursor.Frame - 1}))
	})
}

// Reset makes a failed log usable again, in a new segment. It can then be read
// only from the cursor returned: save what came before by other means, and Trim,
// before the next Append.
func (l *Log) Reset() (Cursor, error) {
	return l.roll(true, func(old *segment, _ Cursor) error {
		_ = old.Truncate(old.size) // only to free space: the segment is given up
		_ = old.Close()
		return nil
	})
}

func (l *Log) roll(reset bool, retire func(old *segment, next Cursor) error) (Cursor, error) {
	l.rolling.Lock()
	defer l.rolling.Unlock()
	old := l.active
	s, err := l.create(old.id + 1)
	if err != nil {
		return Cursor{}, err
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	cursor, err := l.swap(s, reset)
	if err != nil {
		return Cursor{}, errors.Join(err, s.Close())
	}
	return cursor, retire(old, cursor)
}

// swap makes s the active segment.
func (l *Log) swap(s *segment, reset bool) (Cursor, error) {
	l.reserving.Lock()
	defer l.reserving.Unlock()
	l.mu.Lock()
	unused := l.active.reserved - l.active.size
	l.mu.Unlock()
	if unused > 0 {
		if err := s.Borrow(s.size, unused); err != nil {
			return Cursor{}, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if reset {
		l.next++ // the failed frame may be on disk after all
	} else if l.failure != nil {
		return Cursor{}, l.failure
	}
	// Appends may have used some since. Counting that would grow the reserve at each roll.
	s.reserved = s.size + max(l.active.reserved-l.active.size, 0)
	l.active, l.failure, l.dirty = s, nil, false
	return Cursor{Segment: s.id, Frame: l.next}, nil
}

// Trim removes the segments before a cursor that Roll returned.
func (l *Log) Trim(before Cursor) error {
	if err := l.moveStart(before); err != nil {
		return err
	}
	ids, err := l.dir.List(Segments)
	for _, id := range ids {
		if id < before.Segment {
			err = errors.Join(err, l.dir.Remove(Segments.Name(id)))
		}
	}
	return err
}

func (l *Log) moveStart(to Cursor) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if to.Segment < l.head.start.Segment {
		return nil
	}
	return l.syncHead(head{start: to, synced: l.head.synced})
}

// Close syncs and closes the log. Read then finds the loss of even one byte.
func (l *Log) Close() error {
	err := l.failure
	if err == nil {
		err = l.active.seal()
	}
	if err == nil && l.dirty {
		l.head.synced = l.next - 1
	}
	if err == nil {
		err = l.syncHead(l.head)
	}
	return errors.Join(err, l.active.Close(), l.headFile.Close())
}
