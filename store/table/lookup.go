package table

// Lookup is one of the searches of [FindAll].
type Lookup struct {
	Table *Table
	Key   *Key
	Found Entry

	tag  uint16
	home int
	sink uint32 // gives the loads a use, or the compiler would drop them
}

// FindAll is [Table.Find] for many keys. Each step is a short loop of its own,
// so that the processor has the cache misses of many keys under way at once.
func FindAll(lookups []Lookup) {
	for i := range lookups {
		l := &lookups[i]
		s := l.Table.segment(l.Key.Hash)
		l.Found.segment, l.tag = s, s.tag(l.Key.Hash)
		l.home = s.home(l.tag)
	}
	for i := range lookups {
		l := &lookups[i]
		l.sink = uint32(l.Found.segment.index[l.home])
	}
	for i := range lookups {
		l := &lookups[i]
		l.Found.cell, _ = l.Found.segment.probe(l.home, l.tag)
	}
	for i := range lookups {
		if l := &lookups[i]; l.Found.cell != nil {
			l.sink = uint32(l.Found.cell.words)
		}
	}
	for i := range lookups {
		l := &lookups[i]
		l.Found.table = l.Table
		if l.Found.Exists() && !l.Found.is(l.Key) {
			l.Found = l.Table.Find(l.Key)
		}
	}
}
