package store

import (
	"errors"
	"time"

	"seep/clock"
	"seep/store/table"
)

// ErrClosed reports a transaction on a store that was closed.
var ErrClosed = errors.New("TRYAGAIN the data is no longer served here; nothing was changed")

// Tx is a transaction. Declare its keys, then call Run. The zero value is
// ready, and so is one that has run. It is not safe for concurrent use.
type Tx struct {
	keys     []*Key // the first declared are in use, the rest are kept for reuse
	declared int
	used     int // keys that may still point to a name or a value
	wanted   shardSet
	paid     int // bytes that were evicted to make room for it
	convoy   bool
	lookups  []table.Lookup

	// While it runs:
	store  *Store
	held   []*shard
	now    clock.Reading
	millis int64
	epoch  uint64 // rises whenever entries may have moved
	err    error

	effects []byte
	undo    []undoStep
	scratch []byte
	growth  growth
	exempt  bool // from the memory limit, for now
	writes  uint64
	last    lastWrite // in a convoy
}

// Run locks the shards of the declared keys and calls body, at the given time
// or, if one of those shards has seen a later one, at that. Either all of the
// body's changes are committed, or none is and Run returns the reason.
//
// The body may be called again after its changes were undone, because it came
// upon a key whose shard was busy or because room had to be made.
//
// The position is to be waited for even after an error, which may tell of a
// change that is not yet safe.
func (tx *Tx) Run(s *Store, now clock.Reading, body func() error) (Position, error) {
	defer tx.Reset()
	for attempts := 1; ; attempts++ {
		position, err := tx.attempt(s, now, body)
		switch {
		case err == nil:
			return position, nil
		case errors.Is(err, errBusyShard):
			if attempts > 1 {
				tx.DeclareAll()
			}
		case errors.Is(err, ErrOutOfMemory) && attempts <= evictionAttempts && tx.makeRoom(s, now):
		case errors.Is(err, ErrOutOfMemory):
			s.memory.refused.Add(1)
			return position, err
		default:
			return position, err
		}
	}
}

func (tx *Tx) attempt(s *Store, now clock.Reading, body func() error) (Position, error) {
	declared := tx.declared
	tx.lock(s, now)
	defer tx.finish(declared)

	err := tx.Err()
	if err == nil {
		err = body()
	}
	if fatal := tx.Err(); fatal != nil {
		err = fatal
	}
	if err != nil {
		tx.rollBack(savepoint{})
	}
	position, refusal := s.journal.Commit(tx.now.Now, tx.effects)
	if refusal != nil {
		return 0, refusal
	}
	tx.commit()
	return position, err
}

// finish undoes what was not committed, also after a panic, and unlocks.
func (tx *Tx) finish(declared int) {
	if tx.declared = declared; len(tx.undo) == 0 {
		tx.unlock()
		return
	}
	defer tx.unlock()
	tx.rollBack(savepoint{})
}

// Reset forgets the declared keys, and the memory that a big transaction took.
func (tx *Tx) Reset() {
	const keptKeys, keptBytes = 128, 8 << 10
	tx.declared, tx.wanted, tx.paid, tx.convoy, tx.last = 0, shardSet{}, 0, false, lastWrite{}
	if tx.Forget(); len(tx.keys) > keptKeys {
		tx.keys = nil
	}
	if cap(tx.undo) > keptKeys || cap(tx.effects)+cap(tx.scratch) > keptBytes {
		tx.undo, tx.effects, tx.scratch = nil, nil, nil
	}
}

// Err returns the reason why the transaction cannot go on, if there is one:
// memory has run out, or a key that was declared while it ran could not be
// locked. Check it before using such a key, and return it from the body.
func (tx *Tx) Err() error {
	if tx.err == nil && tx.growth.bytes > tx.paid && !tx.exempt && !tx.store.memory.allows(tx.growth) {
		tx.err = ErrOutOfMemory
	}
	return tx.err
}

// Abort makes the running transaction fail as a whole, with the given reason.
func (tx *Tx) Abort(reason error) { tx.err = reason }

// Try runs part of the body. If it fails, its changes are undone and the
// earlier ones stay. Keys that it declares are good only until it returns.
func (tx *Tx) Try(part func() error) error {
	declared, before := tx.declared, tx.savepoint()
	err := part()
	if fatal := tx.Err(); fatal != nil {
		err = fatal
	} else if err != nil {
		tx.rollBack(before)
		tx.growth = before.growth
	}
	tx.declared = declared
	return err
}

// Forget lets go of the keys that are no longer declared, as after Try. A handle
// that waits for reuse would keep a request's buffer or a deleted value alive.
func (tx *Tx) Forget() {
	for _, k := range tx.keys[tx.declared:tx.used] {
		k.id.Name, k.value = nil, nil
	}
	tx.used = tx.declared
}

// BeyondLimit runs part of the body, whose growth the memory limit does not apply to.
func (tx *Tx) BeyondLimit(part func() error) error {
	before := tx.growth
	tx.exempt = true
	defer func() { tx.growth, tx.exempt = before, false }()
	return part()
}

// Pending returns how many changes have been made so far, and the bytes kept to log and undo them.
func (tx *Tx) Pending() (changes, bytes int) { return len(tx.undo), len(tx.effects) + len(tx.scratch) }

// Now returns the one time that the transaction sees.
func (tx *Tx) Now() clock.Reading { return tx.now }

// Millis returns store time in milliseconds, to compare with deadlines.
func (tx *Tx) Millis() int64 { return tx.millis }

// Offset returns what to add to a Unix time in milliseconds to get store time.
func (tx *Tx) Offset() int64 { return tx.now.Offset.Round(time.Millisecond).Milliseconds() }

// keep returns a copy of p that lasts as long as the transaction.
func (tx *Tx) keep(p []byte) []byte {
	tx.scratch = append(tx.scratch, p...)
	return tx.scratch[len(tx.scratch)-len(p):]
}
