package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"seep/persist/disk"
)

// remapSize bounds the pages of bbolt's mapping that count as resident memory.
const remapSize = 4 << 20

// Reader reads a snapshot that has passed its checksum. It holds no file open.
type Reader struct {
	// Manifest is what the writer's fill returned.
	Manifest []byte
	// Size is the size of the file.
	Size int64

	dir   *disk.Dir
	name  string
	table []byte
}

// Open checks the whole of the named snapshot and reads its manifest. Format is
// the newest version of the chunks that the caller knows. The error is a
// *disk.Damage for a damaged or missing file, and disk.ErrNewer for a newer one.
func Open(dir *disk.Dir, name string, format uint32) (r *Reader, err error) {
	r = &Reader{dir: dir, name: name}
	if err := r.verify(format); err != nil {
		return nil, err
	}
	m := mapping{Reader: r}
	defer func() { err = errors.Join(err, m.close()) }()
	if r.Manifest, err = m.read(chunkID{part: manifestPart}); err != nil {
		return nil, err
	}
	m.buf = nil
	if r.table, err = m.read(chunkID{part: tablePart}); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) verify(format uint32) (err error) {
	f, err := os.Open(r.dir.Path(r.name))
	if errors.Is(err, fs.ErrNotExist) {
		return r.dir.Damaged(r.name, "it is missing")
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	r.Size = info.Size()
	body := max(r.Size-disk.StampSize, 0)
	b := make([]byte, r.Size-body)
	if _, err := f.ReadAt(b, body); err != nil {
		return err
	}
	values, err := stamp(format, 0, 0).Decode(r.dir, r.name, b)
	if err != nil {
		return err
	}
	sum, err := checksumAll(io.NewSectionReader(f, 0, body))
	if err == nil && values != stamp(format, body, sum).Values {
		return r.dir.Damaged(r.name, "it fails its checksum")
	}
	return err
}

// Each calls visit for every chunk. Parts are read in parallel; the chunks of one
// part come in order, on one goroutine. A chunk is valid only during the call.
func (r *Reader) Each(visit func(part, index int, chunk []byte) error) error {
	var (
		taken   atomic.Int64
		workers sync.WaitGroup
		parts   = int64(len(r.table) / 8)
		errs    = make([]error, runtime.GOMAXPROCS(0))
	)
	for w := range errs {
		workers.Go(func() {
			m := mapping{Reader: r}
			for i := taken.Add(1) - 1; i < parts; i = taken.Add(1) - 1 {
				row := r.table[8*i:]
				if errs[w] = m.part(binary.LittleEndian.Uint32(row), binary.LittleEndian.Uint32(row[4:]), visit); errs[w] != nil {
					taken.Store(parts)
				}
			}
			errs[w] = errors.Join(errs[w], m.close())
		})
	}
	workers.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

// mapping is one goroutine's view of the file, dropped and made again every remapSize bytes.
type mapping struct {
	*Reader
	db      *bbolt.DB
	touched int
	buf     []byte
}

func (m *mapping) part(part, chunks uint32, visit func(part, index int, chunk []byte) error) error {
	for index := range chunks {
		chunk, err := m.read(chunkID{part, index})
		if err != nil {
			return err
		}
		if err := visit(int(part), int(index), chunk); err != nil {
			return fmt.Errorf("%s, part %d: %w", m.dir.Path(m.name), part, err)
		}
	}
	return nil
}

// read returns a chunk's data, which is valid until the next call.
func (m *mapping) read(id chunkID) ([]byte, error) {
	if err := m.copyOut(id); err != nil {
		return nil, err
	}
	h, ok := decodeChunkHeader(m.buf)
	if !ok || h.chunkID != id || h.sum != checksum(m.buf[chunkOverhead:]) {
		return nil, m.dir.Damaged(m.name, "chunk %d of part %d is damaged or missing", id.index, id.part)
	}
	m.touched += len(m.buf)
	if m.touched >= remapSize {
		return m.buf[chunkOverhead:], m.close()
	}
	return m.buf[chunkOverhead:], nil
}

// copyOut fills m.buf. A disk that fails under a mapping raises a fault, not an error.
func (m *mapping) copyOut(id chunkID) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = m.dir.Damaged(m.name, "it cannot be read: %v", p)
		}
	}()
	if m.db == nil {
		if m.db, err = bbolt.Open(m.dir.Path(m.name), 0, &bbolt.Options{ReadOnly: true}); err != nil {
			return fmt.Errorf("%s: %w", m.dir.Path(m.name), err)
		}
	}
	m.buf = m.buf[:0]
	return m.db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(id.bucket()); bucket != nil {
			m.buf = append(m.buf, bucket.Get(dataKey)...)
		}
		return nil
	})
}

func (m *mapping) close() error {
	db := m.db
	if m.db, m.touched = nil, 0; db == nil {
		return nil
	}
	return db.Close()
}
