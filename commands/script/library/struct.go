package library

import (
	"math"
	"strings"

	"seep/commands/script/lua"
)

var structFunctions = functions{"pack": structPack, "unpack": structUnpack, "size": structSize}

type byteOrder bool

const (
	bigEndian    byteOrder = true
	littleEndian byteOrder = false
)

// place returns which byte of an integer, from the least, is the i-th of size.
func (o byteOrder) place(i, size int) int {
	if o == bigEndian {
		return size - 1 - i
	}
	return i
}

func addInteger(b *lua.Builder, n uint64, size int, order byteOrder) {
	for i := range size {
		b.AddBytes(byte(n >> (8 * order.place(i, size))))
	}
}

func readInteger(data string, order byteOrder) (n uint64) {
	for i := range len(data) {
		n |= uint64(data[i]) << (8 * order.place(i, len(data)))
	}
	return n
}

func signExtend(n uint64, size int) int64 {
	unused := max(64-8*size, 0)
	return int64(n<<unused) >> unused
}

// A layout reads a struct format one item at a time. Sizes are those of a 64-bit C.
type layout struct {
	s      *lua.State
	format string
	order  byteOrder
	align  int

	code byte // of the present item
	size int
}

const structIntegers = "bBhHlLTiI"

var structSizes = map[byte]int{'b': 1, 'B': 1, 'x': 1, 'h': 2, 'H': 2, 'f': 4, 'l': 8, 'L': 8, 'T': 8, 'd': 8, 's': 0}

func newLayout(s *lua.State) *layout {
	format := s.StringArg(1)
	s.Work(len(format))
	return &layout{s: s, format: CString(format), order: littleEndian, align: 1}
}

// next moves to the next item that has data, and reports whether there is one.
func (l *layout) next() bool {
	const maxIntegerSize = 32
	for l.format != "" {
		l.code, l.format = l.format[0], l.format[1:]
		switch l.code {
		case ' ':
		case '>', '<':
			l.order = l.code == '>'
		case '!':
			if l.align = l.number(8); l.align == 0 || l.align&(l.align-1) != 0 {
				l.s.Errorf("alignment %d is not a power of 2", l.align)
			}
		case 'c':
			l.size = l.number(1)
			return true
		case 'i', 'I':
			if l.size = l.number(4); l.size > maxIntegerSize {
				l.s.Errorf("integral size %d is larger than limit of %d", l.size, maxIntegerSize)
			}
			return true
		default:
			var known bool
			if l.size, known = structSizes[l.code]; !known {
				l.s.ArgError(1, "invalid format option '"+string([]byte{l.code})+"'")
			}
			return true
		}
	}
	return false
}

func (l *layout) number(fallback int) (n int) {
	if !isDigit(byteAt(l.format, 0)) {
		return fallback
	}
	for ; isDigit(byteAt(l.format, 0)); l.format = l.format[1:] {
		if n = n*10 + int(l.format[0]-'0'); n > math.MaxInt32 {
			l.s.Errorf("integral size overflow")
		}
	}
	return n
}

// padding returns how many bytes come before the present item if it follows offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.code == 'c' {
		return 0
	}
	unit := min(l.size, l.align)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func (l *layout) isInteger() bool { return strings.IndexByte(structIntegers, l.code) >= 0 }

func structPack(s *lua.State) {
	l, b := newLayout(s), s.NewBuilder()
	for arg := 2; l.next(); {
		b.Repeat("\x00", l.padding(b.Len()))
		if l.code == 'x' {
			b.AddBytes(0)
			continue
		}
		if arg > s.ArgCount() {
			l.missing(arg)
		}
		l.pack(b, arg)
		arg++
	}
	s.Push(b.Value())
}

// missing raises the error for an absent argument, which Redis calls nil here.
func (l *layout) missing(arg int) {
	if l.code == 'c' || l.code == 's' {
		l.s.ArgError(arg, "string expected, got nil")
	}
	l.s.ArgError(arg, "number expected, got nil")
}

func (l *layout) pack(b *lua.Builder, arg int) {
	switch s := l.s; {
	case l.isInteger():
		addInteger(b, toUnsigned(s.NumberArg(arg)), l.size, l.order)
	case l.code == 'f':
		addInteger(b, uint64(math.Float32bits(float32(s.NumberArg(arg)))), l.size, l.order)
	case l.code == 'd':
		addInteger(b, math.Float64bits(s.NumberArg(arg)), l.size, l.order)
	case l.code == 's':
		b.Add(s.StringArg(arg))
		b.AddBytes(0)
	case l.size == 0:
		b.Add(s.StringArg(arg))
	case l.size > len(s.StringArg(arg)):
		s.ArgError(arg+1, "string too short")
	default:
		b.Add(s.StringArg(arg)[:l.size])
	}
}

func structUnpack(s *lua.State) {
	l, data, at := newLayout(s), s.StringArg(2), s.OptionalIntArg(3, 1)-1
	if at < 0 {
		s.ArgError(3, "offset must be 1 or greater")
	}
	var values []lua.Value
	for l.next() {
		at += l.padding(at)
		l.need(data, at)
		s.NeedRoom(len(values)+2, "stack overflow (too many results)")
		switch {
		case l.code == 's':
			if l.size = strings.IndexByte(data[at:], 0) + 1; l.size == 0 {
				s.Errorf("unfinished string in data")
			}
		case l.code == 'c' && l.size == 0:
			values = l.takeSize(values)
			l.need(data, at)
		}
		if l.code != 'x' {
			values = append(values, l.unpack(data[at:at+l.size]))
		}
		at += l.size
	}
	s.Push(values...)
	s.Push(lua.Int(at + 1))
}

func (l *layout) need(data string, at int) {
	if l.size < 0 || l.size > len(data)-at {
		l.s.ArgError(2, "data string too short")
	}
}

// takeSize makes the last value the size of the present item, and returns the others.
func (l *layout) takeSize(values []lua.Value) []lua.Value {
	if last := len(values) - 1; last >= 0 {
		if size, ok := l.s.ToNumber(values[last]); ok {
			l.size = int(toUnsigned(size))
			return values[:last]
		}
	}
	l.s.Errorf("format 'c0' needs a previous size")
	return nil
}

func (l *layout) unpack(data string) lua.Value {
	switch l.code {
	case 'c':
		return l.s.String(data)
	case 's':
		return l.s.String(data[:len(data)-1])
	}
	switch n := readInteger(data, l.order); {
	case l.code == 'f':
		return lua.Number(float64(math.Float32frombits(uint32(n))))
	case l.code == 'd':
		return lua.Number(math.Float64frombits(n))
	case isLower(l.code):
		return lua.Number(float64(signExtend(n, l.size)))
	default:
		return lua.Number(float64(n))
	}
}

func structSize(s *lua.State) {
	l, size := newLayout(s), 0
	for l.next() {
		switch {
		case l.code == 's':
			s.ArgError(1, "option 's' has no fixed size")
		case l.code == 'c' && l.size == 0:
			s.ArgError(1, "option 'c0' has no fixed size")
		}
		size += l.padding(size) + l.size
	}
	s.Push(lua.Int(size))
}
