package table

import (
	"iter"
	"unsafe"
)

// cell is the header of an entry. The name and the value follow it in memory;
// for a boxed entry, the number of its box does.
type cell struct {
	deadline  int64
	valueSize uint16
	nameSize  uint8
	words     uint8 // the size of the whole cell
	flags     flags // the kind, and the bits below
	usedHigh  uint8 // with usedLow, when the entry was last used
	usedLow   uint16
}

type flags uint8

// MaxKind bounds [Value.Kind].
const MaxKind = 32

const (
	apart flags = MaxKind << iota
	boxed
	dead
)

const (
	wordSize   = 4
	headerSize = int(unsafe.Sizeof(cell{}))
	maxName    = 255
	maxCell    = 255 * wordSize
)

func fitsCell(name []byte, v Value) bool {
	return v.Object == nil && len(name) <= maxName && headerSize+len(name)+len(v.Bytes) <= maxCell
}

func cellSize(name, value int) int {
	return min((headerSize+name+value+wordSize-1)/wordSize*wordSize, maxCell)
}

func cellAt(memory []byte, offset int) *cell {
	return (*cell)(unsafe.Pointer(&memory[offset : offset+headerSize][0]))
}

// liveCells yields the cells in memory that are not dead. The caller may move
// the one that it is given toward the start.
func liveCells(memory []byte) iter.Seq[*cell] {
	return func(yield func(*cell) bool) {
		for offset := 0; offset < len(memory); {
			c := cellAt(memory, offset)
			offset += c.size()
			if c.flags&dead == 0 && !yield(c) {
				return
			}
		}
	}
}

func (c *cell) size() int     { return int(c.words) * wordSize }
func (c *cell) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(c)), c.size()) }
func (c *cell) name() []byte  { return c.part(0, int(c.nameSize)) }
func (c *cell) value() []byte { return c.part(int(c.nameSize), int(c.valueSize)) }

// part returns bytes that follow the header, unchecked: every command comes here.
func (c *cell) part(offset, size int) []byte {
	if size == 0 {
		return []byte{} // a pointer past the last cell would point at something else
	}
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(c), headerSize+offset)), size)
}

// room is the value and the spare bytes after it.
func (c *cell) room() []byte { return c.bytes()[headerSize+int(c.nameSize):] }

func (c *cell) fill(f flags, name, value []byte) {
	*c = cell{words: c.words, flags: f, nameSize: uint8(len(name)), valueSize: uint16(len(value))}
	copy(c.name(), name)
	copy(c.room(), value)
}

// resize changes the size of the value if the cell suits it: it is big enough,
// and not mostly waste.
func (c *cell) resize(valueSize int) bool {
	need := headerSize + int(c.nameSize) + valueSize
	if c.flags&boxed != 0 || need > c.size() || need < c.size()/2 {
		return false
	}
	c.valueSize = uint16(valueSize)
	return true
}

func (c *cell) offsetIn(block []byte) int {
	return int(uintptr(unsafe.Pointer(c)) - uintptr(unsafe.Pointer(&block[0])))
}

func slotsIn(block []byte, n int) []slot {
	return unsafe.Slice((*slot)(unsafe.Pointer(&block[0])), n)
}
