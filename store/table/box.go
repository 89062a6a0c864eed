package table

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"
)

// box holds an entry that does not fit a cell.
type box struct {
	name      []byte
	bytes     []byte
	object    Object
	allocated int // the array behind bytes, including what was cut off its front
	size      int // what the table has counted for this box
}

func newBox(name []byte, v Value) box {
	b := box{name: bytes.Clone(name), bytes: append([]byte{}, v.Bytes...), object: v.Object}
	b.allocated = cap(b.bytes)
	b.weigh()
	return b
}

// weigh updates the box's size and returns the change.
func (b *box) weigh() int {
	before := b.size
	b.size = int(unsafe.Sizeof(*b)) + cap(b.name) + b.allocated
	if b.object != nil {
		b.size += b.object.Bytes()
	}
	return b.size - before
}

// splice moves the shorter side when the value shrinks, so that a queue can
// lose its front in constant time.
func (b *box) splice(offset, cut int, insert []byte) {
	if shrink := cut - len(insert); shrink > 0 && offset < len(b.bytes)-offset-cut {
		copy(b.bytes[shrink:], b.bytes[:offset])
		b.bytes = b.bytes[shrink:]
		copy(b.bytes[offset:], insert)
		return
	}
	before := cap(b.bytes)
	b.bytes = slices.Replace(b.bytes, offset, offset+cut, insert...)
	if cap(b.bytes) != before {
		b.allocated = cap(b.bytes)
	}
}

// boxes gives boxes numbers, which cells can hold where pointers may not go.
type boxes struct {
	all    []box
	vacant []uint32
	number [4]byte
}

// add returns the number of the box, encoded and good until the next call.
func (bs *boxes) add(b box) []byte {
	n := uint32(len(bs.all))
	if last := len(bs.vacant) - 1; last >= 0 {
		n, bs.vacant = bs.vacant[last], bs.vacant[:last]
		bs.all[n] = b
	} else {
		bs.all = append(bs.all, b)
	}
	return binary.NativeEndian.AppendUint32(bs.number[:0], n)
}

func (bs *boxes) at(number []byte) *box { return &bs.all[binary.NativeEndian.Uint32(number)] }

func (bs *boxes) remove(number []byte) {
	*bs.at(number) = box{}
	bs.vacant = append(bs.vacant, binary.NativeEndian.Uint32(number))
	if len(bs.vacant) == len(bs.all) {
		bs.all, bs.vacant = nil, nil
	}
}
