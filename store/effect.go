package store

import (
	"encoding/binary"
	"errors"
	"fmt"

	"seep/clock"
	"seep/store/table"
	"seep/varint"
)

// Format is the version of the encoding of effects and of the values in them.
const Format = 1

// effect is a change and the key that it was made to. It says what happened,
// not which command did it, and refers to no other shard's state.
//
//	1 byte      op
//	1           shard
//	1           database, plus 128 if the key is that of a counter
//	uvarint, n  name
//	...         the operands of the op, in the order kind (1 byte), x and y
//	            (varints), data (uvarint, n)
type effect struct {
	shard, db int
	key       table.Key
	change
}

const apartBit = 128

// operands says which fields of a change an op uses.
var operands = [ops]struct{ kind, x, y, data bool }{
	opPut:    {kind: true, x: true, data: true},
	opExpire: {x: true},
	opSplice: {x: true, y: true, data: true},
	opHits:   {x: true, y: true},

	opPutTree:       {kind: true, x: true, data: true},
	opReplaceRun:    {x: true, y: true, data: true},
	opPutElement:    {data: true},
	opRemoveElement: {data: true},
}

// appendEffect encodes an effect, and also returns its own copy of the name.
// The data, if the op has any, comes last.
func appendEffect(dst []byte, shard, db int, key *table.Key, c *change) (effects, name []byte) {
	if key.Apart {
		db |= apartBit
	}
	dst = varint.AppendBytes(append(dst, byte(c.op), byte(shard), byte(db)), key.Name)
	name = dst[len(dst)-len(key.Name):]
	uses := &operands[c.op]
	if uses.kind {
		dst = append(dst, byte(c.kind))
	}
	if uses.x {
		dst = binary.AppendVarint(dst, c.x)
	}
	if uses.y {
		dst = binary.AppendVarint(dst, c.y)
	}
	if uses.data {
		dst = varint.AppendBytes(dst, c.data)
	}
	return dst, name
}

// read decodes the next effect, and reports whether it is well formed.
func (e *effect) read(r *varint.Reader) bool {
	e.change = change{op: op(r.Byte())}
	e.shard = int(r.Byte())
	db := r.Byte()
	e.db, e.key.Apart = int(db&^apartBit), db&apartBit != 0
	if e.op == 0 || e.op >= ops || e.db >= Databases {
		return false
	}
	e.key.Name = r.Bytes()
	uses := operands[e.op]
	if uses.kind {
		e.kind = Kind(r.Byte())
	}
	if uses.x {
		e.x = r.Int()
	}
	if uses.y {
		e.y = r.Int()
	}
	if uses.data {
		e.data = r.Bytes()
	}
	return !r.Failed()
}

// Apply replays the effects of one transaction that ran at the given instant,
// leaving out the shards that skip names; skip may be nil. It may be called
// from several goroutines, so long as each shard gets its effects in order.
// After an error the store is fit only to be closed.
func (s *Store) Apply(at clock.Instant, effects []byte, skip func(shard int) bool) error {
	var e effect
	for r := varint.NewReader(effects); r.Len() > 0; {
		if !e.read(&r) {
			return errors.New("an effect is malformed")
		}
		if (skip == nil || !skip(e.shard)) && !s.shards[e.shard].replay(at, &e) {
			return fmt.Errorf("an effect of type %d does not fit its key in shard %d", e.op, e.shard)
		}
	}
	return nil
}

// ApplyAfterGap is Apply for a salvage that has lost earlier effects. It leaves
// out, and counts, those that no longer fit. A splice might fit and yet garble
// the value, so its key is removed instead.
func (s *Store) ApplyAfterGap(at clock.Instant, effects []byte, skip func(shard int) bool) (dropped int) {
	var e effect
	for r := varint.NewReader(effects); r.Len() > 0; {
		if !e.read(&r) {
			return dropped + 1
		}
		if skip(e.shard) {
			continue
		}
		splice := e.op == opSplice || e.op == opReplaceRun
		if splice {
			e.change = change{op: opDelete}
		}
		if !s.shards[e.shard].replay(at, &e) || splice {
			dropped++
		}
	}
	return dropped
}

func (sh *shard) replay(at clock.Instant, e *effect) bool {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.advance(at)
	if e.op == opFlush {
		sh.databases[e.db].close()
		sh.databases[e.db] = nil
		return true
	}
	db, now := sh.database(e.db), at.Milli()
	e.key.Hash = table.Hash(e.key.Name)
	entry := db.find(&e.key, now)
	sh.countExpired(db)
	if !e.fits(entry) {
		return false
	}
	if entry = e.apply(db, &e.key, entry); entry.Exists() {
		entry.Touch(now)
	}
	db.report()
	return e.op != opSplice || Kind(entry.Kind()).holds(entry.Bytes())
}
