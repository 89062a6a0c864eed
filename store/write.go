package store

import "seep/store/table"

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
}

func (tx *Tx) savepoint() savepoint { return savepoint{len(tx.effects), len(tx.undo), tx.growth} }

// write is how every key changes: it notes the effect and how to take it
// back, and applies it.
func (k *Key) write(c *change) {
	tx, sh := k.tx, k.shard
	tx.saveBeforeWriting(sh)
	var name []byte
	if c.tree == nil {
		tx.effects, name = appendEffect(tx.effects, sh.number, k.db, &k.id, c)
	} else {
		tx.effects, name = appendTree(tx.effects, sh.number, k.db, &k.id, *c)
	}
	// From here on the effect's copy is used: the caller's bytes may lie in
	// the table, and move.
	applied := change{op: c.op, kind: c.kind, x: c.x, y: c.y, data: tx.effects[len(tx.effects)-len(c.data):], tree: c.tree}

	db := sh.database(k.db)
	e := k.find()
	tx.undo = append(tx.undo, undoStep{shard: sh, db: k.db, key: table.Key{Name: name, Apart: k.id.Apart, Hash: k.id.Hash}})
	applied.invert(&tx.undo[len(tx.undo)-1].change, e, tx)

	keys, bytes := db.keys.Len(), db.bytes()
	e = applied.apply(db, &k.id, e)
	k.remember(db, e)
	tx.growth.keys += db.keys.Len() - keys
	grown := db.bytes() - bytes
	tx.growth.bytes += grown
	tx.undo[len(tx.undo)-1].grew = grown > 0
	db.report()

	sh.setAlarm(db.keys.NextSweep())
	if e.Exists() {
		sh.setAlarm(counterOf(e).Next())
	} else {
		sh.noteRemoval(db)
	}
}

// Flush empties a database. The transaction must hold every shard.
func (tx *Tx) Flush(db int) {
	for _, sh := range tx.held {
		if flushed := sh.databases[db]; flushed != nil {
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
	tx.effects = tx.effects[:to.effects]
}

// commit does what had to wait until the changes were certain.
func (tx *Tx) commit() {
	for i := range tx.undo {
		step := &tx.undo[i]
		step.shard.changes.Add(1)
		if len(step.shard.watches) > 0 {
			step.shard.alertWatches(step)
		}
		step.flushed.close()
		step.change.data, step.change.tree, step.flushed = nil, nil, nil
	}
	tx.undo = tx.undo[:0]
}
