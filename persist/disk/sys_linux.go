package disk

import (
	"syscall"
	_ "unsafe" // for go:linkname

	"golang.org/x/sys/unix"
)

func reserve(fd int, offset, n int64) error {
	return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, offset, n)
}

// syncData gives up its processor first. Go takes one back from a system call
// only after up to 20 ms, and on a single core every client would wait for that.
//
//go:nosplit
//go:norace
func syncData(fd int) error {
	enterBlockingCall()
	_, _, errno := syscall.RawSyscall(syscall.SYS_FDATASYNC, uintptr(fd), 0, 0)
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
