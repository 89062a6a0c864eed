package table

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Blocks are cut from large mappings that are never unmapped: the kernel
// limits how many mappings a process has, and a stale slice must not fault.
const (
	blockSize   = wordSize << 16
	mappingSize = 64 * blockSize

	// spareBlocks are mapped ahead of need. When the system refuses more, they
	// let the changes that are under way finish, or be undone.
	spareBlocks = 64
	// heapHeadroom is left for the Go heap, which ends the process if it is refused memory.
	heapHeadroom = 64 << 20
)

var pageSize = os.Getpagesize()

var pool struct {
	starved atomic.Bool // the spare blocks are short, and the system has refused more

	sync.Mutex
	blocks [][]byte
}

// Starved reports whether the system refuses memory for keys. Tables still work
// for a little while, but nothing more should be put in them.
func Starved() bool {
	if !pool.starved.Load() {
		return false
	}
	pool.Lock()
	defer pool.Unlock()
	return refill() != nil
}

// refill maps memory until the pool has more than its spare blocks. The caller has locked it.
func refill() (err error) {
	for err == nil && len(pool.blocks) <= spareBlocks {
		err = addMapping()
	}
	pool.starved.Store(err != nil)
	return err
}

func addMapping() error {
	if err := tryMapping(mappingSize + heapHeadroom); err != nil {
		return err
	}
	mapping, err := mapMemory(mappingSize)
	if err != nil {
		return err
	}
	keepPagesSmall(mapping)
	pool.blocks = slices.AppendSeq(pool.blocks, slices.Chunk(mapping, blockSize))
	return nil
}

func mapMemory(size int) ([]byte, error) {
	return unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
}

// tryMapping returns nil if the system would give the process that much more memory.
func tryMapping(size int) error {
	trial, err := mapMemory(size)
	if err != nil {
		return err
	}
	return unix.Munmap(trial)
}

// newBlock returns address space whose content is undefined.
func newBlock() []byte {
	pool.Lock()
	defer pool.Unlock()
	if err := refill(); len(pool.blocks) == 0 {
		panic(fmt.Errorf("map memory for keys: %w", err))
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
