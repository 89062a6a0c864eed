package store

import "seep/internal/varint"

// OnlyRemoves reports whether the effects of a transaction do nothing but take
// away keys or elements, so that no snapshot is larger for them.
func OnlyRemoves(effects []byte) bool { return allEffects(effects, (*change).removes) }

// OnlyFlushes reports whether the effects of a transaction do nothing but empty databases.
func OnlyFlushes(effects []byte) bool {
	return allEffects(effects, func(c *change) bool { return c.op == opFlush })
}

// allEffects reports whether every effect is well formed and passes a test.
// A receipt always does: receipts are bounded, and a forwarded delete needs one.
func allEffects(effects []byte, test func(*change) bool) bool {
	var e effect
	for r := varint.NewReader(effects); r.Len() > 0; {
		if !e.read(&r) || e.op != opReceipt && !test(&e.change) {
			return false
		}
	}
	return true
}

func (c *change) removes() bool {
	switch c.op {
	case opDelete, opFlush, opRemoveElement:
		return true
	case opSplice, opReplaceRun:
		return len(c.data) == 0
	default:
		return false
	}
}
