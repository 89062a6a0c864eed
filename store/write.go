package store

import (
	"slices"

	"seep/pocket"
	"seep/store/table"
)

// undoStep takes back one effect.
type undoStep struct {
	shard   *shard
	db      int
	key     table.Key
	change  change
	grew    bool      // the effect took more memory
	flushed *database // for opFlush: what the shard held
}

// savepoint is a state that a transaction can go back to.
type savepoint struct {
	effects, undo int
	growth        growth
	writes        uint64
}

func (tx *Tx) savepoint() savepoint {
	return savepoint{len(tx.effects), len(tx.undo), tx.growth, tx.writes}
}

// write is how every key changes: it notes the effect and how to take it
// back, and applies it.
func (k *Key) write(c *change) {
	tx, sh := k.tx, k.shard
	tx.writes++
	switch {
	case tx.last.key == k && k.amend(c):
		return
	case tx.convoy:
		tx.last = lastWrite{k, c.op}
	case sh.unsaved:
		tx.saveBeforeWriting(sh)
	}
	var name []byte
	if c.tree == nil {
		tx.effects, name = appendEffect(tx.effects, k.shardNumber(), k.db, &k.id, c)
	} else {
		tx.effects, name = appendTree(tx.effects, k.shardNumber(), k.db, &k.id, *c)
	}
	// From here on the effect's copy is used: the caller's bytes may lie in
	// the table, and move.
	c.data = tx.effects[len(tx.effects)-len(c.data):]

	k.find()
	step := tx.newUndoStep()
	step.shard, step.db, step.grew = sh, k.db, false
	step.key.Name, step.key.Apart, step.key.Hash = name, k.id.Apart, k.id.Hash
	c.invert(&step.change, k)
	if !c.applyInPlace(k) {
		step.grew = k.reshape(c) > 0
	}
}

// reshape applies a change that may move entries, or change what they take or
// when they fall due. It returns the growth in bytes.
func (k *Key) reshape(c *change) int {
	tx, sh, db := k.tx, k.shard, k.shard.database(k.db)
	keys, bytes := db.keys.Len(), db.bytes()
	tx.epoch++
	k.remember(c.apply(db, &k.id, k.entry))
	grown := db.bytes() - bytes
	if k.kind == None {
		grown = min(grown, 0) // a delete is never refused, even if the table reshapes itself
	}
	tx.growth.keys += db.keys.Len() - keys
	tx.growth.bytes += grown
	if grown != 0 {
		db.report()
	}

	sh.setAlarm(db.keys.NextSweep())
	if k.kind.leaks() {
		sh.setAlarm(pocket.Counter(k.value).Next())
	} else if k.kind == None {
		sh.noteRemoval(db)
	}
	return grown
}

// newUndoStep returns a step whose fields all have to be set.
func (tx *Tx) newUndoStep() *undoStep {
	n := len(tx.undo)
	tx.undo = slices.Grow(tx.undo, 1)[:n+1]
	return &tx.undo[n]
}

// Flush empties a database. The transaction must hold every shard.
func (tx *Tx) Flush(db int) {
	tx.epoch++
	for _, sh := range tx.held {
		if flushed := sh.databases[db]; flushed != nil {
			tx.writes++
			tx.saveBeforeWriting(sh)
			tx.effects, _ = appendEffect(tx.effects, sh.number, db, &table.Key{}, &change{op: opFlush})
			tx.undo = append(tx.undo, undoStep{shard: sh, db: db, flushed: flushed})
			tx.growth.keys -= flushed.keys.Len()
			tx.growth.bytes -= flushed.bytes()
			sh.databases[db] = nil
		}
	}
}

func (tx *Tx) rollBack(to savepoint) {
	tx.epoch++
	for i := len(tx.undo) - 1; i >= to.undo; i-- {
		step := &tx.undo[i]
		tx.undo = tx.undo[:i]
		if db := step.shard.databases[step.db]; step.flushed != nil {
			db.close()
			step.shard.databases[step.db] = step.flushed
		} else {
			// A value that kept the room it was refused would use it the next time.
			if e := step.change.apply(db, &step.key, db.keys.Find(&step.key)); step.grew && e.Exists() {
				e.Pack()
			}
			step.shard.noteRemoval(db)
			db.report()
		}
		*step = undoStep{}
	}
	tx.effects, tx.writes = tx.effects[:to.effects], to.writes
}

// commit does what had to wait until the changes were certain.
func (tx *Tx) commit() {
	if len(tx.undo) > 0 {
		tx.held[0].changes.Add(tx.writes)
	}
	for i := range tx.undo {
		step := &tx.undo[i]
		if len(step.shard.watches) > 0 {
			step.shard.alertWatches(step)
		}
		if step.flushed != nil {
			step.flushed.close()
			step.flushed = nil
		}
		step.change.data, step.change.tree = nil, nil
	}
	tx.undo = tx.undo[:0]
}
