package store

import (
	"slices"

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

// newUndoStep returns a step whose fields all have to be set.
func (tx *Tx) newUndoStep() *undoStep {
	n := len(tx.undo)
	tx.undo = slices.Grow(tx.undo, 1)[:n+1]
	return &tx.undo[n]
}

// rollBack takes back the effects since a savepoint, newest first.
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
