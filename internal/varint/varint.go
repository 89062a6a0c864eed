// Package varint reads the fields that effects, records and forwarded batches are made
// of: varints, single bytes, and byte strings that follow their length.
//
// No input makes a [Reader] panic or allocate. After its first failure it has
// nothing left and returns zeros, so a caller reads all fields and checks once.
package varint

import "encoding/binary"

// AppendBytes appends p after its length, as [Reader.Bytes] reads it.
func AppendBytes(dst, p []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(p))), p...)
}

// Reader takes fields from the front of a slice.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Len returns how many bytes are left.
func (r *Reader) Len() int { return len(r.rest) }

// Failed reports whether a field was cut short or too large, or Fail was called.
func (r *Reader) Failed() bool { return r.failed }

// Fail gives up on the input, for a reason that the caller has found.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.rest) == 0 {
		r.Fail()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Uint reads what [binary.AppendUvarint] wrote.
func (r *Reader) Uint() uint64 {
	x, size := binary.Uvarint(r.rest)
	r.skip(size)
	return x
}

// Int reads what [binary.AppendVarint] wrote.
func (r *Reader) Int() int64 {
	x, size := binary.Varint(r.rest)
	r.skip(size)
	return x
}

// skip takes a size from package binary, which is not positive after a failure.
func (r *Reader) skip(size int) {
	if size <= 0 {
		r.Fail()
		return
	}
	r.rest = r.rest[size:]
}

// Bytes reads what AppendBytes wrote. The result points into the input.
func (r *Reader) Bytes() []byte {
	size := r.Uint()
	if size > uint64(len(r.rest)) {
		r.Fail()
		return nil
	}
	p := r.rest[:size:size]
	r.rest = r.rest[size:]
	return p
}
