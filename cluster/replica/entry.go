package replica

import (
	"encoding/binary"
	"errors"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/clock"
)

// The first byte of an entry says what the rest is.
const (
	kindPiece = iota + 1 // part of a batch, of which the next entry has more
	kindBatch            // a batch, or the last part of one
	kindNote             // see [Note]
)

// MaxEntry bounds the size of an entry. A larger batch is cut into several, so
// that no transaction, however large, holds up the heartbeats behind it.
const MaxEntry = 256 << 10

// batchHeader is the size of the two instants that open a batch:
//
//	8 bytes     latest: no transaction or read so far has seen a later one
//	8           floor: none that follows will see an earlier one; may be 0
//
// Each transaction that changed something follows as a record:
//
//	varint      its instant, less that of the record before it
//	uvarint, n  its effects
const batchHeader = 16

var errMalformed = errors.New("a batch is malformed")

// Note returns an entry that carries data for the group's owner, not for its store.
func Note(data []byte) []byte { return append([]byte{kindNote}, data...) }

// NoteIn returns the data of an entry that Note made.
func NoteIn(e *pb.Entry) (data []byte, ok bool) {
	kind, data := open(e)
	return data, kind == kindNote
}

// open returns kind 0 for the entries that Raft makes itself.
func open(e *pb.Entry) (kind byte, body []byte) {
	if e.GetType() != pb.EntryNormal || len(e.GetData()) == 0 {
		return 0, nil
	}
	return e.Data[0], e.Data[1:]
}

// cut returns the entries that carry a batch.
func cut(batch []byte) (entries [][]byte) {
	for piece := range slices.Chunk(batch, MaxEntry) {
		entries = append(entries, slices.Concat([]byte{kindPiece}, piece))
	}
	entries[len(entries)-1][0] = kindBatch
	return entries
}

// readBatch calls visit for each record of a batch, and returns its header.
func readBatch(b []byte, visit func(at clock.Instant, effects []byte) error) (latest, floor clock.Instant, err error) {
	if len(b) < batchHeader {
		return 0, 0, errMalformed
	}
	latest, floor = clock.Instant(binary.LittleEndian.Uint64(b)), clock.Instant(binary.LittleEndian.Uint64(b[8:]))
	var at clock.Instant
	for b = b[batchHeader:]; len(b) > 0 && err == nil; {
		delta, n := binary.Varint(b)
		if n <= 0 {
			return 0, 0, errMalformed
		}
		size, m := binary.Uvarint(b[n:])
		if m <= 0 || size > uint64(len(b)-n-m) {
			return 0, 0, errMalformed
		}
		at, b = at+clock.Instant(delta), b[n+m:]
		err, b = visit(at, b[:size]), b[size:]
	}
	return latest, floor, err
}
