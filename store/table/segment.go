package table

import (
	"iter"
	"math"
)

// A segment's block starts with room for the largest index. Cells follow, in
// the order of their making. Pages that were never touched cost nothing.
const (
	slotSize   = 4
	minSlots   = 16
	maxSlots   = 4096
	slotsStep  = 1024 // the most that an index grows by: a page, since doubling would leave much of it vacant
	cellsStart = maxSlots * slotSize
	cellsRoom  = blockSize - cellsStart
	maxKeys    = maxSlots * 13 / 16
)

// segment holds the keys whose hashes start with the same depth bits.
type segment struct {
	index []slot // open addressing with linear probing, in hash order
	block []byte
	depth uint8
	first uint32 // the lowest hash that belongs here

	keys      int
	end       int // where the next cell goes
	deadBytes int

	soonest int64 // no deadline is earlier
	rest    int64 // do not sweep again before this
}

// slot is 16 bits of a key's hash, those after the segment's own, and the
// place of its cell in words. It is 0 if vacant.
type slot uint32

func (s slot) tag() uint16 { return uint16(s >> 16) }
func (s slot) offset() int { return int(uint16(s)) * wordSize }

func (s *segment) slot(hash uint32, offset int) slot {
	return slot(s.tag(hash))<<16 | slot(offset/wordSize)
}

func (s *segment) tag(hash uint32) uint16 { return uint16(hash << (s.depth & 31) >> 16) }
func (s *segment) home(tag uint16) int    { return int(tag) * len(s.index) >> 16 }
func (s *segment) cell(offset int) *cell  { return cellAt(s.block, offset) }
func (s *segment) cells() iter.Seq[*cell] { return liveCells(s.block[cellsStart:s.end]) }
func (s *segment) liveBytes() int         { return s.end - cellsStart - s.deadBytes }
func (s *segment) nextSweep() int64       { return max(s.soonest, s.rest) }

// firstHash returns the lowest hash with that home or a later one. Past the
// last home it is where the next segment starts.
func (s *segment) firstHash(home int) uint64 {
	divideUp := func(a, b uint64) uint64 { return (a + b - 1) / b }
	tag := divideUp(uint64(home)<<16, uint64(len(s.index)))
	return uint64(s.first) + divideUp(tag<<16, 1<<s.depth)
}

// after returns the place in the index that is probed next.
func (s *segment) after(i int) int {
	if i++; i == len(s.index) {
		return 0
	}
	return i
}

// probe returns the first cell with a tag from a place in the index on, or nil, and where to go on.
func (s *segment) probe(i int, tag uint16) (c *cell, next int) {
	for ; s.index[i] != 0; i = s.after(i) {
		if s.index[i].tag() == tag {
			return s.cell(s.index[i].offset()), s.after(i)
		}
	}
	return nil, i
}

// distance returns how many probes lead from one place to another.
func (s *segment) distance(from, to int) int {
	if to < from {
		to += len(s.index)
	}
	return to - from
}

func (s *segment) hasRoom(size int) bool {
	return s.keys < len(s.index)*maxKeys/maxSlots && s.end+size <= blockSize
}

// upperKeys returns how many keys lie in the upper half of the segment's hashes.
func (s *segment) upperKeys() (n int) {
	for _, slot := range s.index {
		n += int(slot.tag() >> 15)
	}
	return n
}

// add indexes a new cell of the given size.
func (s *segment) add(hash uint32, size int) *cell {
	added := s.slot(hash, s.end)
	i := s.home(added.tag())
	for s.index[i] != 0 {
		i = s.after(i)
	}
	s.index[i] = added
	c := s.cell(s.end)
	c.words = uint8(size / wordSize)
	s.end += size
	s.keys++
	return c
}

// adopt adds a copy of a cell, which may lie further on in this segment.
func (s *segment) adopt(hash uint32, c *cell) {
	if c.deadline != 0 {
		s.soonest = min(s.soonest, c.deadline)
	}
	size := c.size()
	copy(s.block[s.end:], c.bytes())
	s.add(hash, size)
}

func (s *segment) remove(hash uint32, c *cell) {
	removed := s.slot(hash, c.offsetIn(s.block))
	gap := s.home(removed.tag())
	for s.index[gap] != removed {
		gap = s.after(gap)
	}
	// Close the gap with every later slot that would not be found across it.
	for i := s.after(gap); s.index[i] != 0; i = s.after(i) {
		if s.distance(s.home(s.index[i].tag()), i) >= s.distance(gap, i) {
			s.index[gap], gap = s.index[i], i
		}
	}
	s.index[gap] = 0
	c.flags |= dead
	s.deadBytes += c.size()
	s.keys--
}

// roomy returns the most keys that a new index of that many slots is given.
func roomy(slots int) int { return slots * 5 / 8 }

// reset empties the segment, leaving its old cells in place to be adopted, and
// gives it an index in which that many keys have room to grow.
func (s *segment) reset(keys int) {
	slots := minSlots
	for slots < maxSlots && keys > roomy(slots) {
		slots += min(slots, slotsStep)
	}
	if slots < len(s.index) {
		release(s.block, slots*slotSize, len(s.index)*slotSize)
	}
	s.index = slotsIn(s.block, slots)
	clear(s.index)
	s.keys, s.end, s.deadBytes, s.soonest = 0, cellsStart, 0, math.MaxInt64
}
