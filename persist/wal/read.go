package wal

import (
	"fmt"
	"os"
	"slices"

	"seep/persist/disk"
)

// Visitor receives a frame. The payload is valid only during the call.
type Visitor func(number uint64, payload []byte) error

// TrimmedError is the error of a Read from before the start of the log.
type TrimmedError struct{ Start Cursor }

func (e *TrimmedError) Error() string {
	return "the log before " + Segments.Name(e.Start.Segment) + " has been trimmed"
}

// Tail is where Read found a log to end. Open continues from it.
type Tail struct {
	// Start is the oldest place from which the log could be read.
	Start Cursor
	// Next is the number that the next frame gets.
	Next uint64
	// Size is the number of bytes in the whole frames that were read.
	Size int64
	// Torn is the number of bytes after the last whole frame, which Open cuts
	// off. None of them was known to be synced.
	Torn int64
	// Fresh says that the directory holds no log yet.
	Fresh bool

	dir      *disk.Dir
	format   uint32
	segments []uint64 // those that were read
	last     int      // the index in segments of the one to continue
	salt     uint32   // of that segment
	end      int64    // of its last whole frame
}

// Path returns the path of the segment in which the log ends.
func (t *Tail) Path() string { return t.dir.Path(Segments.Name(t.segments[t.last])) }

// Read calls visit for each frame from a cursor on, and changes nothing. The
// zero Cursor stands for all that has not been trimmed. Format is the newest
// version of the payloads that the caller knows.
//
// Reading ends at the first frame that is missing or fails its checksum. If that
// frame had been synced, which the head or any later frame may show, the error
// is a *disk.Damage. Otherwise a crash has torn the tail, and that is no error.
func Read(dir *disk.Dir, format uint32, from Cursor, visit Visitor) (*Tail, error) {
	ids, err := dir.List(Segments)
	if err != nil {
		return nil, err
	}
	h, err := readHead(dir, format)
	if _, statErr := os.Stat(dir.Path(HeadName)); os.IsNotExist(statErr) && unborn(dir, ids) {
		if from == (Cursor{}) {
			from = Origin
		}
		return &Tail{Start: from, Next: from.Frame, Fresh: true, dir: dir, format: format, segments: []uint64{from.Segment}}, nil
	} else if err != nil {
		return nil, err
	}
	if from == (Cursor{}) {
		from = h.start
	}
	if from.Segment < h.start.Segment {
		return nil, &TrimmedError{Start: h.start}
	}
	first, found := slices.BinarySearch(ids, from.Segment)
	if !found {
		return nil, dir.Damaged(Segments.Name(from.Segment), "it is missing")
	}

	r := reader{Tail: Tail{Start: h.start, Next: from.Frame, dir: dir, format: format, segments: ids[first:]}, synced: h.synced}
	for i := range r.segments {
		if err := r.segment(i, visit); err != nil {
			return nil, err
		}
	}
	if r.synced >= r.Next {
		return nil, r.damage()
	}
	return &r.Tail, nil
}

// unborn reports whether a directory without a head holds no more than a crash
// during the first Open leaves: one segment without frames.
func unborn(dir *disk.Dir, ids []uint64) bool {
	if len(ids) != 1 {
		return len(ids) == 0
	}
	info, err := os.Stat(dir.Path(Segments.Name(ids[0])))
	return err == nil && info.Size() == disk.StampSize
}

// reader follows the unbroken run of frames, then searches the rest for signs of a sync.
type reader struct {
	Tail
	synced uint64
	broken bool
}

func (r *reader) segment(i int, visit Visitor) error {
	id, end := r.segments[i], int64(disk.StampSize)
	continues := !r.broken
	salt, size, err := scanSegment(r.dir, r.format, id, func(s *scanner) error {
		r.synced = max(r.synced, s.header.synced)
		if r.broken || s.start != end || s.header.number != r.Next {
			// Frames lost from the end of the previous segment show only now.
			if i > 0 && end == disk.StampSize && s.start == end {
				continues = false
			}
			r.broken = true
			return nil
		}
		if err := visit(r.Next, s.payload); err != nil {
			return fmt.Errorf("%s, frame %d: %w", r.dir.Path(Segments.Name(id)), r.Next, err)
		}
		r.Next, end = r.Next+1, s.offset
		return nil
	})
	if continues {
		r.last, r.salt, r.end = i, salt, end
	}
	r.Size += end - disk.StampSize
	r.Torn += size - end
	r.broken = r.broken || size > end
	return err
}

func (r *reader) damage() error {
	id := r.segments[r.last]
	name := Segments.Name(id)
	info, err := os.Stat(r.dir.Path(name))
	switch {
	case err != nil:
		return err
	case info.Size() > r.end:
		return r.dir.Damaged(name, "frame %d at byte %d is damaged, and frames up to %d had been synced", r.Next, r.end, r.synced)
	case slices.Contains(r.segments, id+1):
		return r.dir.Damaged(name, "it is cut short before frame %d, and frames up to %d had been synced", r.Next, r.synced)
	}
	return r.dir.Damaged(name, "it is cut short before frame %d, or %s is missing; frames up to %d had been synced",
		r.Next, Segments.Name(id+1), r.synced)
}

// Salvage calls visit for every whole frame in the directory, in order, whatever
// lies between them. It passes over a segment whose stamp is damaged. It reports
// whether the last frame that is known to have been synced was among them.
func Salvage(dir *disk.Dir, format uint32, visit Visitor) (reachedEnd bool, err error) {
	ids, err := dir.List(Segments)
	if err != nil {
		return false, err
	}
	var last uint64
	for _, id := range ids {
		_, _, err := scanSegment(dir, format, id, func(s *scanner) error {
			last = s.header.number
			return visit(last, s.payload)
		})
		if err != nil && !disk.IsDamage(err) {
			return false, err
		}
	}
	h, err := readHead(dir, format)
	if disk.IsDamage(err) {
		return false, nil
	}
	return max(last, h.start.Frame-1) >= h.synced, err
}
