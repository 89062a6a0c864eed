package table

import "golang.org/x/sys/unix"

const releaseAdvice = unix.MADV_DONTNEED

// keepPagesSmall stops huge pages from making the unused part of blocks resident.
func keepPagesSmall(mapping []byte) {
	_ = unix.Madvise(mapping, unix.MADV_NOHUGEPAGE) // fails only where there are none
}
