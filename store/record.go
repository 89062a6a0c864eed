package store

import (
	"encoding/binary"

	"seep/internal/clock"
	"seep/internal/varint"
)

// MaxRecordHeader bounds what a record adds to the size of its effects.
const MaxRecordHeader = 2 * binary.MaxVarintLen64

// AppendRecord encodes one transaction, as every [Journal] stores it:
//
//	varint      delta: its instant, less that of the record before it, or less 0
//	uvarint, n  its effects
func AppendRecord(dst []byte, delta clock.Instant, effects []byte) []byte {
	return varint.AppendBytes(binary.AppendVarint(dst, int64(delta)), effects)
}

// Records reads a run of records, up to the end of its input.
type Records struct {
	varint.Reader

	At      clock.Instant // of the current record
	Effects []byte
}

// Next moves to the next record. When it returns false, Failed says whether all was well.
func (r *Records) Next() bool {
	if r.Len() == 0 {
		return false
	}
	r.At += clock.Instant(r.Int())
	r.Effects = r.Bytes()
	return !r.Failed()
}
