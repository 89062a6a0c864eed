package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/internal/clock"
	"seep/persist"
	"seep/persist/snapshot"
	"seep/store"
)

// A snapshot file has a part for each shard, as on a lone node, and the latest
// instant as its manifest. A leader copies its shards while clients go on, so it
// adds the batches of that time as one more part: its number in 8 bytes, then
// the batch. The file as a whole is the state after exactly one entry.
const tailPart = store.Shards

// ErrNotNow means that a snapshot was given up, and that a later one may succeed.
var ErrNotNow = errors.New("the replica is between two states")

// Save writes a snapshot file, and returns the entry after which it is the
// state. For a follower that is the last one applied, which the caller gives.
// The file of a leader appears only once that entry is committed.
func (r *Replica) Save(ctx context.Context, name string, applied uint64) (index uint64, err error) {
	if r.pieces != nil {
		return 0, ErrNotNow
	}
	index = applied
	format := r.Format()
	_, err = snapshot.Write(r.Dir, name, uint32(format), func(w *snapshot.Writer) (manifest []byte, err error) {
		addImages := func() error {
			return r.store.Snapshot(func(image *store.Image) error {
				if ctx.Err() != nil {
					return ErrNotNow
				}
				return persist.AddImage(w, image)
			})
		}
		if r.journal == nil {
			err = addImages()
		} else {
			index, err = r.saveLive(w, addImages)
		}
		if err == nil && r.Format() != format {
			err = ErrNotNow // the file may hold what its stamp would deny
		}
		return binary.LittleEndian.AppendUint64(nil, uint64(r.latest)), err
	})
	if errors.Is(err, store.ErrClosed) || errors.Is(err, ErrUncertain) {
		err = ErrNotNow
	}
	return index, err
}

func (r *Replica) saveLive(w *snapshot.Writer, addImages func() error) (index uint64, err error) {
	j := r.journal
	var tail []*batch
	j.setTap(&tail)
	defer j.setTap(nil)
	if err := addImages(); err != nil {
		return 0, err
	}
	last := j.mark(0, func() {})
	if last == nil {
		return 0, ErrNotNow
	}
	if err := last.wait(); err != nil {
		return 0, err
	}
	j.setTap(nil)
	for _, b := range tail[:last.number-tail[0].number+1] {
		if err := w.Add(tailPart, append(binary.LittleEndian.AppendUint64(nil, b.number), b.data...)); err != nil {
			return 0, err
		}
	}
	r.latest = clock.Instant(binary.LittleEndian.Uint64(last.data))
	return last.index, nil
}

// Restore drops the keys, and rebuilds them from a snapshot file, unless name
// is empty, and the committed entries after it.
func (r *Replica) Restore(name string, entries []*pb.Entry) error {
	r.store.Close()
	r.store = r.newStore()
	r.journal = nil
	r.latest = 0
	r.pieces = nil
	if name != "" {
		if err := r.load(name); err != nil {
			return err
		}
	}
	_, err := r.Apply(entries)
	return err
}

func (r *Replica) load(name string) error {
	file, err := snapshot.Open(r.Dir, name, store.Format)
	if err != nil {
		return err
	}
	if len(file.Manifest) != 8 {
		return r.Dir.Damaged(name, "it is not the snapshot of a group")
	}
	r.latest = clock.Instant(binary.LittleEndian.Uint64(file.Manifest))
	images := persist.ImageLoader{Store: r.store}
	var tail [][]byte
	err = file.Each(func(part, index int, chunk []byte) error {
		if part != tailPart {
			return images.Load(part, index, chunk)
		}
		if len(chunk) < 8 {
			return errMalformed
		}
		tail = append(tail, slices.Clone(chunk))
		return nil
	})
	for _, chunk := range tail {
		if err != nil {
			break
		}
		position := store.Position(binary.LittleEndian.Uint64(chunk) << recordBits)
		inImage := func(shard int) bool { return position <= images.Positions[shard] }
		_, _, err = readBatch(chunk[8:], func(at clock.Instant, effects []byte) error {
			position++
			return r.store.Apply(at, effects, inImage)
		})
	}
	return err
}
