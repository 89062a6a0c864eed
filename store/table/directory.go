package table

import "iter"

func (t *Table) segment(hash uint32) *segment { return t.directory[t.position(hash)] }

func (t *Table) position(hash uint32) int { return int(uint64(hash) << (t.depth & 63) >> 32) }

// span returns how many places in the directory lead to s.
func (t *Table) span(s *segment) int { return 1 << (t.depth - s.depth) }

func (t *Table) segments() iter.Seq[*segment] {
	return func(yield func(*segment) bool) {
		for i := 0; i < len(t.directory); i += t.span(t.directory[i]) {
			if !yield(t.directory[i]) {
				return
			}
		}
	}
}

func (t *Table) newSegment(depth uint8, first uint32) *segment {
	s := &segment{block: newBlock(), depth: depth, first: first}
	t.reset(s, 0)
	return s
}

func (t *Table) reset(s *segment, keys int) {
	before := len(s.index)
	s.reset(keys)
	t.bytes += (len(s.index) - before) * slotSize
}

// direct points the directory at s, for all the hashes that belong there.
func (t *Table) direct(s *segment) {
	for i := range t.span(s) {
		t.directory[t.position(s.first)+i] = s
	}
}

// makeRoom returns the segment of a hash, ready to take a cell of that size.
func (t *Table) makeRoom(hash uint32, size int) *segment {
	for {
		switch s := t.segment(hash); {
		case s.hasRoom(size):
			return s
		case s.keys >= maxKeys || s.liveBytes()+size > cellsRoom*7/8:
			t.split(s)
		default:
			t.rebuild(s, s.keys+1)
		}
	}
}

// tidy gives back the memory of removed entries, once there is enough of it
// to pay for the work.
func (t *Table) tidy(s *segment) {
	if s.deadBytes > max(s.liveBytes()/8, 2048) || s.keys == 0 && s.depth > 0 {
		for t.merge(s) {
			continue
		}
		t.rebuild(s, min(s.keys, roomy(len(s.index)))) // the index may shrink, and need not grow
	}
}

// rebuild packs the cells of s, under a new index for that many keys. Those
// that no longer belong in s go where the directory says.
func (t *Table) rebuild(s *segment, keys int) {
	cells, end := s.cells(), s.end
	t.reset(s, keys)
	t.adopt(cells)
	release(s.block, s.end, end)
}

func (t *Table) adopt(cells iter.Seq[*cell]) {
	for c := range cells {
		hash := Hash(Entry{table: t, cell: c}.Name())
		t.segment(hash).adopt(hash, c)
	}
}

// split moves the upper half of the hashes of s to a new segment.
func (t *Table) split(s *segment) {
	if s.depth == t.depth {
		doubled := make([]*segment, 2*len(t.directory))
		for i := range doubled {
			doubled[i] = t.directory[i/2]
		}
		t.directory = doubled
		t.depth++
	}
	moving := s.upperKeys()
	s.depth++
	upper := t.newSegment(s.depth, s.first|1<<(32-s.depth))
	upper.rest = s.rest
	t.reset(upper, moving)
	t.direct(upper)
	t.rebuild(s, s.keys-moving)
}

// merge takes in the segment that s was split from, if both have become small.
func (t *Table) merge(s *segment) bool {
	if s.depth == 0 {
		return false
	}
	twin := t.segment(s.first ^ 1<<(32-s.depth))
	if twin.depth != s.depth || s.keys+twin.keys > maxKeys/4 || s.liveBytes()+twin.liveBytes() > cellsRoom/4 {
		return false
	}
	s.depth--
	s.first = min(s.first, twin.first)
	s.rest = min(s.rest, twin.rest)
	t.direct(s)
	t.rebuild(s, s.keys+twin.keys)
	t.adopt(twin.cells())
	t.bytes -= len(twin.index) * slotSize
	freeBlock(twin.block)
	return true
}
