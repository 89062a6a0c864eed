package lua

import "strings"

// What each kind of object is charged, in bytes.
const (
	valueSize    = 24
	textSize     = 24
	nodeSize     = 56
	tableSize    = 64
	functionSize = 48
	upvalueSize  = 56
	threadSize   = 128
	frameSize    = 64
)

const (
	// pollInterval is the work between two polls: some tens of microseconds.
	pollInterval = 1 << 12
	// bytesPerWork is how many bytes can be copied or compared in the time of an instruction.
	bytesPerWork = 16
	// minCensusGap is the least allocation between two censuses.
	minCensusGap = 1 << 20
)

// A Governor decides how long a run may last and how much it may hold. An
// error from either method ends the run, past any pcall.
type Governor interface {
	// Poll is called every few thousand instructions.
	Poll() error
	// Hold is told how many bytes the run needs, each time that it may have
	// grown by a megabyte or by a quarter.
	Hold(bytes int) error
}

// Work accounts for about n instructions' worth of time. A Native calls it in
// any loop whose length a script controls.
func (s *State) Work(n int) {
	s.untilPoll -= n
	if s.untilPoll < 0 {
		s.poll()
	}
}

// WorkBytes accounts for copying, searching or comparing n bytes.
func (s *State) WorkBytes(n int) { s.Work(n / bytesPerWork) }

// workOn accounts for hashing or comparing v.
func (s *State) workOn(v Value) {
	if t, ok := v.ref.(*text); ok {
		s.WorkBytes(len(t.s))
	}
}

func (s *State) poll() {
	s.untilPoll = pollInterval
	if err := s.governor.Poll(); err != nil {
		s.Abort(err)
	}
}

// Charge accounts for n bytes that are about to be allocated. What a Native is
// charged counts as held until it returns, wherever it keeps it.
func (s *State) Charge(n int) {
	s.untilCensus -= n
	if s.untilCensus < 0 {
		s.checkMemory(n)
	}
	if f := s.running(); f.fn.native != nil {
		f.held += n
	}
	s.Work(1 + n/bytesPerWork)
}

// checkMemory counts what is still reachable, since garbage is not held against a script.
func (s *State) checkMemory(extra int) {
	held := s.Census() + extra
	if err := s.governor.Hold(held); err != nil {
		s.Abort(err)
	}
	s.untilCensus = max(held/4, minCensusGap)
}

// A mark says which census last counted an object.
type mark uint8

// shared marks an object that belongs to no State, and is neither counted nor written.
const shared mark = 255

type census struct {
	mark    mark
	bytes   int
	pending []any // objects whose contents are still to count
}

// Census returns how many bytes the run can still reach.
func (s *State) Census() int {
	s.lastMark = s.lastMark%(shared-1) + 1
	c := census{mark: s.lastMark, bytes: s.loaded}
	c.values(Value{ref: s.thread}, s.globals.Value())
	for len(c.pending) > 0 {
		last := len(c.pending) - 1
		object := c.pending[last]
		c.pending = c.pending[:last]
		c.contents(object)
	}
	s.Work(c.bytes / valueSize)
	return c.bytes
}

func (c *census) first(m *mark) bool {
	if *m == c.mark || *m == shared {
		return false
	}
	*m = c.mark
	return true
}

func (c *census) values(values ...Value) {
	for _, v := range values {
		switch r := v.ref.(type) {
		case *text:
			if c.first(&r.mark) {
				c.bytes += textSize + len(r.s)
			}
		case *Table:
			if c.first(&r.mark) {
				c.pending = append(c.pending, r)
			}
		case *Function:
			if c.first(&r.mark) {
				c.pending = append(c.pending, r)
			}
		case *thread:
			if c.first(&r.mark) {
				c.pending = append(c.pending, r)
			}
		}
	}
}

func (c *census) contents(object any) {
	switch o := object.(type) {
	case *Table:
		c.bytes += tableSize + len(o.array)*valueSize + len(o.nodes)*nodeSize
		c.values(o.meta.Value())
		c.values(o.array...)
		for i := range o.nodes {
			c.values(o.nodes[i].key, o.nodes[i].value)
		}
	case *Function:
		c.bytes += functionSize + len(o.upvalues)*upvalueSize
		for _, u := range o.upvalues {
			c.values(u.value, u.owner.Value())
		}
	case *thread:
		c.bytes += threadSize + len(o.stack)*valueSize + cap(o.frames)*frameSize
		end := o.top
		for i := range o.frames {
			f := &o.frames[i]
			c.bytes += f.held
			if f.fn.proto != nil {
				end = max(end, f.base+f.fn.proto.registers)
			}
		}
		c.values(o.stack[:end]...)
		c.values(o.resumer.Value())
	}
}

// arena serves the first objects of each run from memory that the next run
// uses again, so a short script leaves the collector nearly nothing.
type arena struct {
	texts     slab[text]
	tables    slab[Table]
	functions slab[Function]
	values    slab[Value]
	nodes     slab[node]
	bytes     strings.Builder // only ever appended to, so its strings stay valid
}

const (
	slabLength     = 64
	arenaBytes     = 4096
	maxArenaString = 128
)

type slab[T any] struct {
	items [slabLength]T
	used  int
}

func (s *slab[T]) take(n int) []T {
	if n > slabLength-s.used {
		return make([]T, n)
	}
	s.used += n
	return s.items[s.used-n : s.used : s.used]
}

func (s *slab[T]) reset() {
	clear(s.items[:s.used])
	s.used = 0
}

func (a *arena) reset() {
	a.texts.reset()
	a.tables.reset()
	a.functions.reset()
	a.values.reset()
	a.nodes.reset()
}

func (a *arena) copy(b []byte) string {
	if len(b) > maxArenaString || a.texts.used == slabLength {
		return string(b)
	}
	if a.bytes.Cap()-a.bytes.Len() < len(b) {
		a.bytes.Reset()
		a.bytes.Grow(arenaBytes)
	}
	start := a.bytes.Len()
	a.bytes.Write(b)
	return a.bytes.String()[start:]
}

// Bytes returns a string that is a copy of b.
func (s *State) Bytes(b []byte) Value {
	s.Charge(textSize + len(b))
	return s.wrap(s.arena.copy(b))
}

// String returns a string that is a copy of str. Were it not a copy, a short
// substring could keep a long string alive unseen.
func (s *State) String(str string) Value {
	if len(str) <= maxArenaString {
		var short [maxArenaString]byte
		return s.Bytes(append(short[:0], str...))
	}
	s.Charge(textSize + len(str))
	return s.wrap(strings.Clone(str))
}

func (s *State) wrap(str string) Value {
	t := &s.arena.texts.take(1)[0]
	t.s = str
	return Value{ref: t}
}

// A Builder makes a string piece by piece, and charges for it as it grows.
type Builder struct {
	state *State
	buf   strings.Builder
}

// NewBuilder returns an empty Builder.
func (s *State) NewBuilder() *Builder { return &Builder{state: s} }

// Add appends str.
func (b *Builder) Add(str string) {
	b.state.Charge(len(str))
	b.buf.WriteString(str)
}

// AddBytes appends p.
func (b *Builder) AddBytes(p ...byte) {
	b.state.Charge(len(p))
	b.buf.Write(p)
}

// Repeat appends str n times.
func (b *Builder) Repeat(str string, n int) {
	if n > 0 {
		b.state.Charge(int(min(float64(len(str))*float64(n), 1<<53)))
		b.buf.WriteString(strings.Repeat(str, n))
	}
}

// Len returns the number of bytes so far.
func (b *Builder) Len() int { return b.buf.Len() }

// Value returns the string.
func (b *Builder) Value() Value {
	b.state.Charge(textSize)
	return b.state.wrap(b.buf.String())
}
