package persist

import (
	"encoding/binary"
	"errors"
	"time"

	"seep/internal/clock"
	"seep/internal/varint"
	"seep/store"
)

const maxFrameHeader = 4 * binary.MaxVarintLen64

var errUndecodable = errors.New("it passes its checksum but cannot be decoded")

// frameHeader opens the payload of a log frame. Records follow, if there are
// any: a frame without them is written only to store its header.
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

// frameReader decodes one payload.
type frameReader struct {
	frameHeader
	store.Records
	position store.Position // of the current record
}

func readFrame(payload []byte) frameReader {
	r := frameReader{Records: store.Records{Reader: varint.NewReader(payload)}}
	r.before = store.Position(r.Uint())
	r.reading = clock.Reading{Now: clock.Instant(r.Int()), Offset: time.Duration(r.Int())}
	r.snapshot = r.Uint()
	r.position = r.before
	return r
}

// next moves to the next record. When it returns false, err says whether all was well.
func (r *frameReader) next() bool {
	if !r.Next() {
		return false
	}
	r.position++
	return true
}

func (r *frameReader) err() error {
	if r.Failed() {
		return errUndecodable
	}
	return nil
}
