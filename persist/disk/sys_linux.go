package disk

import "golang.org/x/sys/unix"

func reserve(fd int, offset, n int64) error {
	return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, offset, n)
}

func syncData(fd int) error { return unix.Fdatasync(fd) }
