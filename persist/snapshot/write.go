package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"

	"go.etcd.io/bbolt"

	"seep/internal/pace"
	"seep/persist/disk"
)

const (
	// batchSize bounds the dirty pages that bbolt holds in memory.
	batchSize = ChunkSize
	// syncSize bounds those that the kernel holds: one sync of a whole large
	// file would hold up the log, which shares the disk.
	syncSize = 8 << 20
)

// Writer adds chunks to a snapshot. It is not safe for concurrent use.
type Writer struct {
	file     *disk.File
	db       *bbolt.DB
	salt     uint32
	counts   map[uint32]uint32 // chunks by part
	batch    []byte            // encoded chunks that bbolt has yet to get
	unsynced int
	pacer    pace.Pacer
}

// Write makes the named snapshot from the chunks that fill adds and the manifest
// that it returns, and returns the file's size. The file appears only after fill
// has returned, and not at all if fill fails. Format is the version of the chunks.
func Write(dir *disk.Dir, name string, format uint32, fill func(*Writer) (manifest []byte, err error)) (size int64, err error) {
	err = dir.Publish(name, func(f *disk.File) error {
		var db *bbolt.DB
		err := f.Watched(func() (err error) {
			if err := os.Truncate(f.Path(), 0); err != nil { // an earlier call may have left half a database
				return err
			}
			db, err = bbolt.Open(f.Path(), 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, NoFreelistSync: true, PageSize: 4096})
			return err
		})
		if err != nil {
			return err
		}
		w := &Writer{file: f, db: db, salt: rand.Uint32(), counts: map[uint32]uint32{}}
		manifest, err := fill(w)
		if err == nil {
			err = w.finish(manifest)
		}
		if err := errors.Join(err, f.Watched(db.Close)); err != nil {
			return err
		}
		size, err = seal(f, format)
		return err
	})
	return size, err
}

// Add appends a copy of chunk to a part. Parts may come in any order.
func (w *Writer) Add(part int, chunk []byte) error {
	if part < 0 || part >= tablePart || len(chunk) > bbolt.MaxValueSize-chunkOverhead {
		return fmt.Errorf("a snapshot cannot hold a chunk of %d bytes in part %d", len(chunk), part)
	}
	w.pacer.Step()
	w.add(uint32(part), chunk)
	if len(w.batch) < batchSize {
		return nil
	}
	defer w.pacer.Step()
	return w.flush()
}

func (w *Writer) add(part uint32, chunk []byte) {
	h := chunkHeader{salt: w.salt, chunkID: chunkID{part, w.counts[part]}, length: uint32(len(chunk)), sum: checksum(chunk)}
	w.batch = append(h.append(w.batch), chunk...)
	w.counts[part]++
}

func (w *Writer) putBatch() error {
	return w.db.Update(func(tx *bbolt.Tx) error {
		for rest := w.batch; len(rest) > 0; {
			h, _ := decodeChunkHeader(rest)
			bucket, err := tx.CreateBucket(h.bucket())
			if err != nil {
				return err
			}
			size := chunkOverhead + int(h.length)
			if err := bucket.Put(dataKey, rest[:size]); err != nil {
				return err
			}
			rest = rest[size:]
		}
		return nil
	})
}

func (w *Writer) flush() error {
	err := w.file.Watched(w.putBatch)
	w.unsynced += len(w.batch)
	w.batch = w.batch[:0]
	if err != nil || w.unsynced < syncSize {
		return err
	}
	w.unsynced = 0
	return w.file.Sync()
}

func (w *Writer) finish(manifest []byte) error {
	var table []byte
	for _, part := range slices.Sorted(maps.Keys(w.counts)) {
		table = binary.LittleEndian.AppendUint32(table, part)
		table = binary.LittleEndian.AppendUint32(table, w.counts[part])
	}
	w.add(tablePart, table)
	w.add(manifestPart, manifest)
	return w.flush()
}

// seal appends the stamp, which bbolt ignores, and returns the file's size.
func seal(f *disk.File, format uint32) (int64, error) {
	info, err := os.Stat(f.Path())
	if err != nil {
		return 0, err
	}
	sum, err := checksumAll(io.TeeReader(io.NewSectionReader(f, 0, info.Size()), new(pace.Pacer)))
	if err != nil {
		return 0, err
	}
	return info.Size() + disk.StampSize, f.Put(stamp(format, info.Size(), sum).Encode(), info.Size())
}
