package replica

import (
	"encoding/binary"
	"slices"
	"sync"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/internal/clock"
	"seep/internal/errcode"
	"seep/store"
)

const (
	// maxBacklog is the size of uncommitted batches at which writes are refused.
	maxBacklog = 64 << 20
	// A position is the number of a batch, followed by this many bits that
	// count its records. maxBacklog keeps them from running over.
	recordBits = 24
)

var (
	// ErrUncertain is the reply to a command that ran on a leader which was then
	// deposed. Its code is none of those on which clients send a command again.
	ErrUncertain = errcode.Uncertain.New("the outcome is unknown: this node stopped leading the slot " +
		"before a majority confirmed the command, which may or may not take effect")

	errBacklog = errcode.TryAgain.New("too many changes wait for the other nodes; nothing was changed")
)

// Journal gathers a leader's transactions into batches, and holds their replies
// until Raft has committed those. It implements store.Journal for one
// leadership, and is safe for concurrent use.
//
// A read joins the open batch as a write does. That batch is proposed after the
// read, so its commit proves that no other leader had taken over by then, and
// it carries the read's instant, so no later leader starts from an earlier one.
type Journal struct {
	kick  func()
	spare []byte // owned by Seal

	mu        sync.Mutex
	open      *batch
	buf       []byte // the open batch
	records   uint64 // in it
	previous  clock.Instant
	used      bool // something has joined it
	kicked    bool
	latest    clock.Instant
	floor     clock.Instant
	sealed    []*batch // proposed, and not yet committed
	backlog   int      // their size
	committed uint64   // the number of the last batch that is
	changes   uint64
	closed    bool
	tap       *[]*batch // if not nil, gets each batch that is sealed
}

type batch struct {
	number uint64
	size   int
	data   []byte // only if it was tapped

	done  chan struct{} // closed once it is committed or given up
	index uint64        // of its last entry; 0 if it was given up
}

// NewJournal returns a journal that calls kick when a reply waits for Seal.
func NewJournal(kick func()) *Journal {
	return &Journal{kick: kick, open: &batch{number: 1, done: make(chan struct{})}, buf: make([]byte, batchHeader)}
}

// Commit implements store.Journal.
func (j *Journal) Commit(at clock.Instant, effects []byte) (store.Position, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return 0, store.ErrClosed
	}
	if len(effects) > 0 {
		if j.backlog+len(j.buf) > maxBacklog {
			return 0, errBacklog
		}
		j.buf, j.previous = store.AppendRecord(j.buf, at-j.previous, effects), at
		j.records++
	}
	j.used, j.latest = true, max(j.latest, at)
	return store.Position(j.open.number<<recordBits | j.records), nil
}

// Wait implements store.Journal.
func (j *Journal) Wait(p store.Position) error {
	b, settled := j.find(uint64(p) >> recordBits)
	if settled {
		return nil
	}
	if b == nil {
		return ErrUncertain
	}
	return b.wait()
}

func (b *batch) wait() error {
	if <-b.done; b.index == 0 {
		return ErrUncertain
	}
	return nil
}

// find returns a batch that is under way. Only now is Seal asked for, so that
// all of a pipeline gets into one batch.
func (j *Journal) find(number uint64) (b *batch, committed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case number <= j.committed:
		return nil, true
	case j.open == nil:
		return nil, false
	case number < j.open.number:
		return j.sealed[number-j.committed-1], false
	case !j.kicked:
		j.kicked = true
		j.kick()
	}
	return j.open, false
}

// Seal ends the open batch, if anything has joined it, and returns the entries
// to propose. Calls must not overlap.
func (j *Journal) Seal() [][]byte {
	const keptBytes = 64 << 10
	data := j.swap()
	if data == nil {
		return nil
	}
	if j.spare = nil; cap(data) <= keptBytes {
		j.spare = data
	}
	return cut(data)
}

func (j *Journal) swap() (data []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.used {
		return nil
	}
	b, data := j.open, j.buf
	binary.LittleEndian.PutUint64(data, uint64(j.latest))
	binary.LittleEndian.PutUint64(data[8:], uint64(j.floor))
	if b.size = len(data); j.tap != nil {
		b.data, *j.tap = slices.Clone(data), append(*j.tap, b)
	}
	j.sealed, j.backlog, j.changes = append(j.sealed, b), j.backlog+b.size, j.changes+j.records
	j.open = &batch{number: b.number + 1, done: make(chan struct{})}
	j.buf = slices.Grow(j.spare[:0], batchHeader)[:batchHeader] // filled in when it is sealed
	j.records, j.previous, j.floor, j.used, j.kicked = 0, 0, 0, false, false
	return data
}

// Committed must be told of each entry that the group commits, in order. It
// returns the number of transactions that have been sealed since the last call.
func (j *Journal) Committed(e *pb.Entry) (changes uint64) {
	if kind, _ := open(e); kind != kindBatch {
		return 0
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	b := j.sealed[0]
	j.sealed = slices.Delete(j.sealed, 0, 1)
	j.committed, j.backlog, b.index = b.number, j.backlog-b.size, e.GetIndex()
	close(b.done)
	changes, j.changes = j.changes, 0
	return changes
}

// Drained reports whether [Replica.Drain] has run and all has been committed.
func (j *Journal) Drained() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.closed && j.open != nil && !j.used && len(j.sealed) == 0
}

// Abandon refuses further transactions, and answers those that wait with
// ErrUncertain. Call it once.
func (j *Journal) Abandon() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, b := range append(j.sealed, j.open) {
		close(b.done)
	}
	j.closed, j.used, j.open, j.sealed, j.buf = true, false, nil, nil, nil
}

// mark has the open batch proposed, with the given instant as seen. Edit, which
// runs under the lock, may add to it. Mark returns nil if the journal is closed.
func (j *Journal) mark(seen clock.Instant, edit func()) *batch {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil
	}
	j.used, j.latest = true, max(j.latest, seen)
	edit()
	j.kick()
	return j.open
}

// setTap starts or, given nil, stops the gathering of batches.
func (j *Journal) setTap(tap *[]*batch) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.tap = tap
}
