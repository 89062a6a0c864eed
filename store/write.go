package store

import (
	"seep/pocket"
	"seep/store/table"
)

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
