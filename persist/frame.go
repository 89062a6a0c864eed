package persist

import (
	"encoding/binary"
	"errors"
	"time"

	"seep/clock"
	"seep/store"
)

const (
	maxFrameHeader  = 4 * binary.MaxVarintLen64
	maxRecordHeader = 2 * binary.MaxVarintLen64
)

var errUndecodable = errors.New("it passes its checksum but cannot be decoded")

// frameHeader opens the payload of a log frame. Records follow, if there are
// any: a frame without them is a note, written for the sake of its header.
type frameHeader struct {
	before   store.Position // of the last record before this frame
	reading  clock.Reading  // the time at which the frame was written
	snapshot uint64         // the number of the newest snapshot then, so that its loss shows
}

func (h frameHeader) append(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(h.before))
	b = binary.AppendVarint(b, int64(h.reading.Now))
	b = binary.AppendVarint(b, int64(h.reading.Offset))
	return binary.AppendUvarint(b, h.snapshot)
}

// appendRecord encodes the effects of one transaction. Its instant is given as
// the difference from that of the frame's previous record, or from zero.
func appendRecord(b []byte, delta clock.Instant, effects []byte) []byte {
	b = binary.AppendVarint(b, int64(delta))
	b = binary.AppendUvarint(b, uint64(len(effects)))
	return append(b, effects...)
}

// frameReader decodes one payload.
type frameReader struct {
	frameHeader
	position store.Position // of the current record
	at       clock.Instant
	effects  []byte

	decoder
}

func readFrame(payload []byte) frameReader {
	r := frameReader{decoder: decoder{rest: payload}}
	r.before = store.Position(r.uint())
	r.reading = clock.Reading{Now: clock.Instant(r.int()), Offset: time.Duration(r.int())}
	r.snapshot = r.uint()
	r.position = r.before
	return r
}

// next moves to the next record. When it returns false, err says whether all was well.
func (r *frameReader) next() bool {
	if len(r.rest) == 0 {
		return false
	}
	r.position++
	r.at += clock.Instant(r.int())
	r.effects = r.bytes(r.uint())
	return r.err == nil
}

// decoder reads varints. After its first error it returns zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) uint() uint64 {
	v, n := binary.Uvarint(d.rest)
	d.skip(n)
	return v
}

func (d *decoder) int() int64 {
	v, n := binary.Varint(d.rest)
	d.skip(n)
	return v
}

func (d *decoder) skip(n int) {
	if n <= 0 {
		d.rest, d.err = nil, errUndecodable
		return
	}
	d.rest = d.rest[n:]
}

func (d *decoder) bytes(n uint64) (b []byte) {
	if n > uint64(len(d.rest)) {
		d.rest, d.err = nil, errUndecodable
		return nil
	}
	b, d.rest = d.rest[:n:n], d.rest[n:]
	return b
}
