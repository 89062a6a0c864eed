package disk

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// ReserveName names the file that holds disk space for when the disk is full. It has no content.
const ReserveName = "seep.reserve"

// The reserve is given up in pieces, each just before it is used, because
// another program may take what lies free.
const (
	minPiece        = 64 << 10
	piecesPerSupply = 64
)

// reserveFile is space that other programs cannot take. An operation that makes,
// writes or renames a file draws on it if the disk is full, and so does File.Borrow.
type reserveFile struct {
	mu          sync.Mutex  // held during a change of size, and until what it has freed is used
	file        *File       // nil if there is none yet
	unsupported atomic.Bool // the file system cannot allocate space ahead
	size        atomic.Int64
	draws       atomic.Int64
}

// findReserve opens the reserve that an earlier run has left, and changes nothing.
func (d *Dir) findReserve() error {
	f, err := d.OpenFile(ReserveName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	d.reserve.file = f
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(f.file.Fd()), &stat); err != nil {
		return d.wrap(opOpen, ReserveName, err)
	}
	const blockSize = 512
	if stat.Blocks*blockSize >= stat.Size { // a copy of the file may be sparse, and hold nothing
		d.reserve.size.Store(stat.Size)
	}
	return nil
}

// Held returns the size of the reserve.
func (d *Dir) Held() int64 { return d.reserve.size.Load() }

// CanHold reports false once the file system has turned out unable to allocate space ahead.
func (d *Dir) CanHold() bool { return !d.reserve.unsupported.Load() }

// Draws returns how often an operation has drawn on the reserve.
func (d *Dir) Draws() int64 { return d.reserve.draws.Load() }

// Hold grows or shrinks the reserve to size. On a file system that cannot
// allocate space ahead it does nothing, and Held stays 0.
func (d *Dir) Hold(size int64) error {
	r := &d.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.size.Load()
	if size == held || r.unsupported.Load() {
		return nil
	}
	if r.file == nil {
		err := d.do(OpCreate, ReserveName, func() (err error) {
			r.file, err = d.open(ReserveName, os.O_CREATE)
			return err
		})
		if err != nil {
			return err
		}
	}
	if size > held {
		err := r.file.allocate(held, size-held)
		if cannotAllocate(err) {
			r.unsupported.Store(true)
			return nil
		} else if err != nil {
			return errors.Join(err, r.resize(held)) // a failed allocation may keep a part
		}
	}
	return r.resize(size)
}

func (r *reserveFile) resize(size int64) error {
	if err := r.file.Truncate(size); err != nil {
		return err
	}
	r.size.Store(size)
	return nil
}

// drawing calls try, which must be safe to repeat. While that finds the disk
// full, it frees more of the reserve and calls it again.
func (d *Dir) drawing(try func() error) error {
	err := try()
	if err == nil || !IsFull(err) {
		return err
	}
	r := &d.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := max(r.size.Load()/piecesPerSupply, minPiece); IsFull(err) && r.size.Load() > 0; piece *= 2 {
		r.draws.Add(1)
		if r.resize(max(r.size.Load()-piece, 0)) != nil {
			break
		}
		err = try()
	}
	return err
}
