package lua

import "strings"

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
