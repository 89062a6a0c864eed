package table

import "golang.org/x/sys/unix"

const releaseAdvice = unix.MADV_FREE

// keepPagesSmall has nothing to do: macOS uses huge pages only on request.
func keepPagesSmall([]byte) {}
