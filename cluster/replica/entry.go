package replica

import (
	"encoding/binary"
	"errors"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/internal/clock"
	"seep/internal/varint"
	"seep/store"
)

// The first byte of an entry says what the rest is.
const (
	kindPiece  = iota + 1 // part of a batch, of which the next entry has more
	kindBatch             // a batch, or the last part of one
	kindRoster            // see [Roster]
)

// MaxEntry bounds the size of an entry. A larger batch is cut into several, so
// that no transaction, however large, holds up the heartbeats behind it.
const MaxEntry = 256 << 10

// batchHeader is the size of the two instants that open a batch:
//
//	8 bytes     latest: no transaction or read so far has seen a later one
//	8           floor: none that follows will see an earlier one; may be 0
//
// Each transaction that changed something follows, as [store.AppendRecord] has it.
const batchHeader = 16

var errMalformed = errors.New("a batch is malformed")

// Roster returns an entry that carries a roster, which is for the cluster and not for the store.
func Roster(data []byte) []byte { return append([]byte{kindRoster}, data...) }

// RosterIn returns the data of an entry that Roster made.
func RosterIn(e *pb.Entry) (data []byte, ok bool) {
	kind, data := open(e)
	return data, kind == kindRoster
}

// open splits an entry into its kind and the rest. It returns kind 0 for
// the entries that Raft makes itself.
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
	latest = clock.Instant(binary.LittleEndian.Uint64(b))
	floor = clock.Instant(binary.LittleEndian.Uint64(b[8:]))
	records := store.Records{Reader: varint.NewReader(b[batchHeader:])}
	for err == nil && records.Next() {
		err = visit(records.At, records.Effects)
	}
	if records.Failed() {
		return 0, 0, errMalformed
	}
	return latest, floor, err
}
