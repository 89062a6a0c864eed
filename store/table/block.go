package table

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Blocks are cut from large mappings that are never unmapped: the kernel
// limits how many mappings a process has, and a stale slice must not fault.
const (
	blockSize   = wordSize << 16
	mappingSize = 256 * blockSize
)

var pageSize = os.Getpagesize()

var pool struct {
	sync.Mutex
	blocks [][]byte
}

// newBlock returns address space whose content is undefined.
func newBlock() []byte {
	pool.Lock()
	defer pool.Unlock()
	if len(pool.blocks) == 0 {
		mapping, err := unix.Mmap(-1, 0, mappingSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
		if err != nil {
			panic(fmt.Errorf("map memory for keys: %w", err))
		}
		keepPagesSmall(mapping)
		for ; len(mapping) > 0; mapping = mapping[blockSize:] {
			pool.blocks = append(pool.blocks, mapping[:blockSize:blockSize])
		}
	}
	last := len(pool.blocks) - 1
	block := pool.blocks[last]
	pool.blocks = pool.blocks[:last]
	return block
}

func freeBlock(block []byte) {
	release(block, 0, blockSize)
	pool.Lock()
	defer pool.Unlock()
	pool.blocks = append(pool.blocks, block)
}

// release returns to the system the pages that are no longer needed now that
// the used part of a block ends at end, and not at oldEnd.
func release(block []byte, end, oldEnd int) {
	pageEnd := func(offset int) int { return (offset + pageSize - 1) / pageSize * pageSize }
	if end, oldEnd = pageEnd(end), pageEnd(oldEnd); end < oldEnd {
		_ = unix.Madvise(block[end:oldEnd], releaseAdvice) // if it fails, the pages only stay
	}
}
