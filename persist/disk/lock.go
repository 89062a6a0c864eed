package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// LockName names the empty file whose lock keeps out processes on other hosts.
const LockName = "seep.lock"

// ErrLocked means that another process holds the directory.
var ErrLocked = errors.New("in use by another seep process; stop that one, or choose another dir")

// lockFile is the second of a directory's two locks. The first is on the
// directory itself, which needs no change to it and is the only one that builds
// of format 1 take. But NFS shows other hosts only the lock of a regular file.
//
// A directory that lacks the file gets it just before its first change, so one
// that is only read, or is refused, stays untouched. The file is never removed:
// two processes could then lock different files of one name.
type lockFile struct {
	held atomic.Bool
	mu   sync.Mutex // guards file
	file *os.File
}

// lock takes the directory's lock, and that of the lock file if there is one.
func (d *Dir) lock(writable bool) error {
	if err := flock(d.file, syscall.LOCK_EX); err != nil {
		return err
	}
	// NFS gives an exclusive lock only on a file that is open for writing, which a read-only directory cannot have.
	flags, kind := os.O_RDONLY, syscall.LOCK_SH
	if writable {
		flags, kind = os.O_RDWR, syscall.LOCK_EX
	}
	if err := d.takeLockFile(flags, kind); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// claim makes and locks the lock file, unless it is held.
func (d *Dir) claim() error {
	if d.lockFile.held.Load() {
		return nil
	}
	d.lockFile.mu.Lock()
	defer d.lockFile.mu.Unlock()
	if d.lockFile.held.Load() {
		return nil
	}
	err := d.takeLockFile(os.O_RDWR|os.O_CREATE|os.O_EXCL, syscall.LOCK_EX)
	if errors.Is(err, fs.ErrExist) {
		// Another host has come first. Even if it has stopped since, what was read here may be out of date.
		err = ErrLocked
	}
	if err != nil {
		return fmt.Errorf("data directory %s: %w", d.path, err)
	}
	return nil
}

func (d *Dir) takeLockFile(flags, kind int) error {
	file, err := os.OpenFile(d.Path(LockName), flags, 0o600)
	if err != nil {
		return err
	}
	if err := flock(file, kind); err != nil {
		return errors.Join(err, file.Close())
	}
	d.lockFile.file = file
	d.lockFile.held.Store(true)
	return nil
}

// unlock gives up both locks, and closes their files.
func (d *Dir) unlock() error {
	var err error
	for _, file := range []*os.File{d.lockFile.file, d.file} {
		if file != nil {
			// A child between fork and exec shares the descriptor, so closing alone may not unlock.
			err = errors.Join(err, flock(file, syscall.LOCK_UN), file.Close())
		}
	}
	return err
}

func flock(file *os.File, kind int) error {
	err := syscall.Flock(int(file.Fd()), kind|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return os.NewSyscallError("flock", err)
}
