package store

import (
	"seep/pocket"
	"seep/store/collection"
	"seep/store/table"
)

// op is a way in which a key can change. The numbers are part of the stored format.
type op uint8

const (
	opPut    op = iota + 1 // the key holds data, of that kind, with the deadline x
	opDelete               // the key is gone
	opExpire               // the deadline is x
	opSplice               // data replaces y bytes at offset x
	opHits                 // y more hits, or fewer, leak at the instant x
	opFlush                // the shard's part of the database is empty; has no key

	// These are for big collections. Elements in data are packed.
	opPutTree       // the key holds the elements in data, of that kind, with the deadline x
	opReplaceRun    // the elements in data replace y elements at index x
	opPutElement    // the element in data replaces any of its name
	opRemoveElement // the element named data is gone

	opReceipt // since format 2; see appendReceipt
	ops
)

// change is an op with its operands. Commands, replay and undo all change keys
// by applying one, so the three cannot disagree.
type change struct {
	op   op
	kind Kind
	x, y int64
	data []byte
	tree *collection.Tree // for opPutTree, instead of data; encoded in pieces
}

// wholeValue returns the change that makes a key what e is.
func wholeValue(e table.Entry) change {
	if tree := treeOf(e); tree != nil {
		return change{op: opPutTree, kind: Kind(e.Kind()), x: e.Deadline(), tree: tree}
	}
	return change{op: opPut, kind: Kind(e.Kind()), x: e.Deadline(), data: e.Bytes()}
}

// apply makes the change to the key whose entry is e, and returns its new entry.
func (c *change) apply(db *database, key *table.Key, e table.Entry) table.Entry {
	db.count(e, -1)
	e = c.edit(db, key, e)
	db.count(e, 1)
	return e
}

func (c *change) edit(db *database, key *table.Key, e table.Entry) table.Entry {
	switch c.op {
	case opPut:
		return db.put(e, key, table.Value{Kind: uint8(c.kind), Deadline: c.x, Bytes: c.data})
	case opDelete:
		db.delete(e, key.Hash)
		return table.Entry{}
	case opExpire:
		e.SetDeadline(c.x)
		return e
	case opSplice:
		return e.Splice(int(c.x), int(c.y), c.data)
	case opPutTree:
		return c.putTree(db, key, e)
	case opReplaceRun, opPutElement, opRemoveElement:
		return c.editTree(e)
	default:
		return db.addHits(e, key.Hash, c.x, c.y)
	}
}

// applyInPlace is apply for the changes that counting mostly makes, which only
// overwrite a few bytes. It reports whether c is one of them.
func (c *change) applyInPlace(k *Key) bool {
	if c.op == opHits {
		added := c.y > 0 && pocket.Counter(k.value).AddToNewest(c.x, c.y)
		if added {
			k.shard.databases[k.db].pockets.Adjust(c.y)
		}
		return added
	}
	if c.op != opPut || c.kind != k.kind || c.kind.public().leaks() || len(c.data) != len(k.value) || c.x != k.entry.Deadline() || k.isLarge() {
		return false
	}
	if len(c.data) == arrivalDigits && c.kind == String {
		return false // its class depends on its digits
	}
	copy(k.value, c.data)
	return true
}

// isLarge reports whether the undo log keeps the key's old value by reference,
// so that it must not be overwritten. A small value behind a long name is copied.
func (k *Key) isLarge() bool {
	const mostCopied = 256
	return k.entry.Boxed() && (len(k.value) > mostCopied || k.entry.Object() != nil)
}

// invert fills in the step that takes c back, before c is applied to k.
func (c *change) invert(step *undoStep, k *Key) {
	u := &k.tx.undo
	step.op, step.x = c.op, c.x
	switch e := k.entry; {
	case !e.Exists():
		step.op = opDelete
	case c.op == opHits:
		step.y = -c.y
	case c.op == opExpire:
		step.x = e.Deadline()
	case c.op == opSplice:
		step.y = int64(len(c.data))
		u.data = append(u.data, k.value[c.x:][:c.y]...)
	case c.op == opReplaceRun, c.op == opPutElement, c.op == opRemoveElement:
		u.data = c.invertEdit(step, treeOf(e), u.data)
	case k.isLarge():
		step.boxed = true
		u.boxed = append(u.boxed, wholeValue(e))
	default:
		step.op, step.kind, step.x = opPut, k.kind, e.Deadline()
		u.data = append(u.data, k.value...)
	}
}
