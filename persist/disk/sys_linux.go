package disk

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func reserve(fd int, offset, n int64) error {
	return blocking(unix.SYS_FALLOCATE, uintptr(fd), unix.FALLOC_FL_KEEP_SIZE, uintptr(offset), uintptr(n))
}

func truncate(fd int, size int64) error {
	return blocking(unix.SYS_FTRUNCATE, uintptr(fd), uintptr(size), 0, 0)
}

func syncData(fd int) error { return blocking(unix.SYS_FDATASYNC, uintptr(fd), 0, 0, 0) }
func syncDir(fd int) error  { return blocking(unix.SYS_FSYNC, uintptr(fd), 0, 0, 0) }

func unlink(dir int, name string) error {
	p, err := unix.BytePtrFromString(name)
	if err != nil {
		return err
	}
	var pinner runtime.Pinner
	pinner.Pin(p)
	defer pinner.Unpin()
	return blocking(unix.SYS_UNLINKAT, uintptr(dir), uintptr(unsafe.Pointer(p)), 0, 0)
}

// blocking makes a system call that waits for the disk, and gives up its
// processor first. Go would take that back only after up to 20 ms, and on a
// single core every client would wait so long.
//
//go:nosplit
//go:norace
func blocking(trap, a1, a2, a3, a4 uintptr) error {
	enterBlockingCall()
	_, _, errno := syscall.RawSyscall6(trap, a1, a2, a3, a4, 0, 0)
	exitCall()
	if errno != 0 {
		return errno
	}
	return nil
}

// The runtime keeps these two for outside use: go.dev/issue/67401. Only
// functions that cannot grow the stack may be called between them.

//go:linkname enterBlockingCall runtime.entersyscallblock
func enterBlockingCall()

//go:linkname exitCall runtime.exitsyscall
func exitCall()
