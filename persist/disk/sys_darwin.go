package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// reserve allocates from the physical end of the file, which is where callers ask.
func reserve(fd int, _, n int64) error {
	request := unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: n}
	return unix.FcntlFstore(uintptr(fd), unix.F_PREALLOCATE, &request)
}

// syncData avoids fsync, which on macOS leaves the data in the drive's cache.
// A network file system may have nothing else.
func syncData(fd int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	if errors.Is(err, errors.ErrUnsupported) {
		return unix.Fsync(fd)
	}
	return err
}

func syncDir(fd int) error              { return syncData(fd) }
func truncate(fd int, size int64) error { return unix.Ftruncate(fd, size) }
func unlink(dir int, name string) error { return unix.Unlinkat(dir, name, 0) }
