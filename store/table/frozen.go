package table

import (
	"bytes"
	"iter"
	"slices"
)

// Frozen is a copy of a table's entries that can only be read through.
// Making one is little more than a copy of memory.
type Frozen struct {
	cells []byte
	table Table // for its boxes
}

// Freeze copies the table into f, reusing the memory that f has.
func (t *Table) Freeze(f *Frozen) {
	size := 0
	for s := range t.segments() {
		size += s.end - cellsStart
	}
	f.cells = slices.Grow(f.cells[:0], size)
	for s := range t.segments() {
		f.cells = append(f.cells, s.block[cellsStart:s.end]...)
	}
	f.table.boxes.all = slices.Clone(t.boxes.all)
	for i := range f.table.boxes.all {
		b := &f.table.boxes.all[i]
		b.bytes = bytes.Clone(b.bytes)
		if b.object != nil {
			b.object = b.object.Clone()
		}
	}
}

// All yields every entry.
func (f *Frozen) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for c := range liveCells(f.cells) {
			if !yield(Entry{table: &f.table, cell: c}) {
				return
			}
		}
	}
}
