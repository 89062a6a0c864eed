package script

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"seep/internal/errcode"
)

// The bounds of the cache. Bytes are those of source and compiled code.
const (
	maxEvaluated      = 500
	maxEvaluatedBytes = 32 << 20
	maxLoaded         = 10_000
	maxLoadedBytes    = 64 << 20
)

var errCacheFull = errcode.OOM.Errorf("SCRIPT LOAD keeps at most %d scripts in %d MB; use EVAL, or make room with SCRIPT FLUSH",
	maxLoaded, maxLoadedBytes>>20)

// Cache holds scripts by their hash. As in Redis, one that was loaded stays
// until Flush, since its client may never send the source again, and one that
// only came with EVAL gives way to newer ones. The zero Cache is empty and
// ready. It is safe for concurrent use.
type Cache struct {
	mu                sync.RWMutex
	loaded, evaluated shelf
	// arrivals is the clock by which use is dated. It moves only when a script
	// comes, so that cores that run the same script write nothing in common.
	arrivals int64
	evicted  int64
}

type digest [sha1.Size]byte

type shelf struct {
	entries map[digest]*entry
	bytes   int
}

type entry struct {
	*Script
	used atomic.Int64
}

// Stats describes a Cache.
type Stats struct {
	Scripts, Bytes int
	Evicted        int64
}

// Find returns the script with the given hash, in hex of either case, or nil.
func (c *Cache) Find(sha []byte) *Script {
	var id digest
	if len(sha) != hex.EncodedLen(len(id)) {
		return nil
	}
	if _, err := hex.Decode(id[:], sha); err != nil {
		return nil
	}
	return c.find(id)
}

// Compile returns the script with the given source, and keeps it for as long as there is room.
func (c *Cache) Compile(source []byte) (*Script, error) {
	id := sha1.Sum(source)
	if s := c.find(id); s != nil {
		return s, nil
	}
	s, err := compile(fmt.Sprintf("%x", id), source)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entry(id) == nil {
		for len(c.evaluated.entries) > 0 && !c.evaluated.fits(s, maxEvaluated, maxEvaluatedBytes) {
			c.evaluated.remove(c.evaluated.leastUsed())
			c.evicted++
		}
		c.evaluated.add(id, s).used.Store(c.arrivals + 1)
		c.arrivals += 2 // What is used from now on is newer than this one.
	}
	return s, nil
}

// Load is Compile for a script that must stay until Flush.
func (c *Cache) Load(source []byte) (*Script, error) {
	id := sha1.Sum(source)
	s := c.find(id)
	if s == nil {
		var err error
		if s, err = compile(fmt.Sprintf("%x", id), source); err != nil {
			return nil, err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded.entries[id] == nil {
		if !c.loaded.fits(s, maxLoaded, maxLoadedBytes) {
			return nil, errCacheFull
		}
		c.evaluated.remove(id)
		c.loaded.add(id, s)
	}
	return s, nil
}

// Flush forgets every script. Those that are running go on.
func (c *Cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.loaded, c.evaluated = shelf{}, shelf{}
}

// Stats returns the present figures.
func (c *Cache) Stats() Stats {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return Stats{
		Scripts: len(c.loaded.entries) + len(c.evaluated.entries),
		Bytes:   c.loaded.bytes + c.evaluated.bytes,
		Evicted: c.evicted,
	}
}

// ResetEvicted starts [Stats.Evicted] again from 0.
func (c *Cache) ResetEvicted() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evicted = 0
}

func (c *Cache) find(id digest) *Script {
	c.mu.RLock()
	defer c.mu.RUnlock()
	e := c.entry(id)
	if e == nil {
		return nil
	}
	if e.used.Load() != c.arrivals {
		e.used.Store(c.arrivals)
	}
	return e.Script
}

func (c *Cache) entry(id digest) *entry {
	if e := c.loaded.entries[id]; e != nil {
		return e
	}
	return c.evaluated.entries[id]
}

func (sh *shelf) fits(s *Script, count, bytes int) bool {
	return len(sh.entries) < count && sh.bytes+s.size() <= bytes
}

func (sh *shelf) add(id digest, s *Script) *entry {
	if sh.entries == nil {
		sh.entries = map[digest]*entry{}
	}
	sh.entries[id] = &entry{Script: s}
	sh.bytes += s.size()
	return sh.entries[id]
}

func (sh *shelf) remove(id digest) {
	if e := sh.entries[id]; e != nil {
		sh.bytes -= e.size()
		delete(sh.entries, id)
	}
}

func (sh *shelf) leastUsed() (least digest) {
	oldest := int64(math.MaxInt64)
	for id, e := range sh.entries {
		if used := e.used.Load(); used < oldest {
			least, oldest = id, used
		}
	}
	return least
}
