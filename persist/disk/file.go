package disk

import (
	"errors"
	"os"
	"syscall"
)

// File is a file of a Dir, open for reading and writing.
type File struct {
	dir  *Dir
	name string
	file *os.File
}

// OpenFile opens an existing file.
func (d *Dir) OpenFile(name string) (*File, error) { return d.open(name, 0) }

func (d *Dir) open(name string, flags int) (*File, error) {
	defer d.watchdog.end(d.watchdog.begin(opOpen, name))
	file, err := os.OpenFile(d.Path(name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return &File{dir: d, name: name, file: file}, nil
}

// Path returns the path by which the file was opened.
func (f *File) Path() string { return f.file.Name() }

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	defer f.dir.watchdog.end(f.dir.watchdog.begin(opRead, f.name))
	return f.file.ReadAt(p, offset)
}

// Put writes p at offset. Once it returns, p survives the end of the process.
func (f *File) Put(p []byte, offset int64) error {
	return f.dir.doDrawing(OpWrite, f.name, func() error {
		_, err := f.file.WriteAt(p, offset)
		return err
	})
}

// Watched calls write, which changes the file through a descriptor of its own, under
// the watchdog. On a full disk it draws on the reserve, and calls write again.
func (f *File) Watched(write func() error) error {
	defer f.dir.watchdog.end(f.dir.watchdog.begin(OpWrite, f.name))
	return f.dir.drawing(write)
}

// Reserve allocates disk space for n bytes at offset and leaves the file's size
// as it is, so that a later Put there does not find the disk full. On a file
// system that cannot reserve space it does nothing.
func (f *File) Reserve(offset, n int64) error {
	if err := f.allocate(offset, n); !cannotAllocate(err) {
		return err
	}
	return nil
}

// Borrow is Reserve, but draws on the directory's reserve if the disk is full.
func (f *File) Borrow(offset, n int64) error {
	return f.dir.drawing(func() error { return f.Reserve(offset, n) })
}

func (f *File) allocate(offset, n int64) error {
	return f.call(OpReserve, func(fd int) error { return reserve(fd, offset, n) })
}

// cannotAllocate reports whether err says that the file system has no way to allocate space ahead.
func cannotAllocate(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL)
}

// Truncate cuts the file to size, and frees the space reserved beyond it.
func (f *File) Truncate(size int64) error {
	return f.call(OpTruncate, func(fd int) error { return truncate(fd, size) })
}

// Sync makes what has been written survive a power cut.
func (f *File) Sync() error { return f.call(OpSync, syncData) }

// Close closes the file without syncing it.
func (f *File) Close() error {
	defer f.dir.watchdog.end(f.dir.watchdog.begin(opClose, f.name))
	return f.file.Close()
}

func (f *File) call(op Op, fn func(fd int) error) error { return f.dir.call(op, f.name, f.file, fn) }

// IsFull reports whether err says that the disk, or the user's share of it, is full.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
