package stats

import (
	"slices"
	"sync"
	"time"
)

// SlowLog is the latest commands that took long. It is safe for concurrent use.
type SlowLog struct {
	mu      sync.Mutex
	entries []*SlowEntry // oldest first
	nextID  int64
}

// SlowEntry is one command in a [SlowLog].
type SlowEntry struct {
	ID, UnixTime  int64
	Took          time.Duration
	Words         []string
	Address, Name string // of the client
}

// Add gives an entry its ID, and keeps at most limit entries.
func (l *SlowLog) Add(e *SlowEntry, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.ID = l.nextID
	l.nextID++
	l.entries = append(l.entries, e)
	l.trim(limit)
}

// Keep drops all but the newest entries, and returns how many are left.
func (l *SlowLog) Keep(limit int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trim(limit)
	return len(l.entries)
}

// trim drops the oldest entries, with the lock held.
func (l *SlowLog) trim(limit int) {
	excess := max(len(l.entries)-limit, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
}

// Newest returns up to n entries, oldest first.
func (l *SlowLog) Newest(n int) []*SlowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries[max(len(l.entries)-n, 0):])
}
