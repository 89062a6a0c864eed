package table

// Prefetcher brings entries into the processor's cache, many at a time.
//
// Fetch needs no lock on the tables. It reads only their blocks, which are
// never unmapped, and stays within them whatever it finds there. If a table
// has changed meanwhile, it fetches the wrong bytes and no harm is done.
type Prefetcher struct {
	probes [32]probe
	n      int
	sink   byte // gives the loads a use, or the compiler would drop them
}

type probe struct {
	block     *[blockSize]byte
	home, tag uint16
}

// Add notes where the table would look for a hash, unless the prefetcher is full.
func (p *Prefetcher) Add(t *Table, hash uint32) {
	if p.n < len(p.probes) {
		s, added := t.segment(hash), &p.probes[p.n]
		added.block, added.tag = (*[blockSize]byte)(s.block), s.tag(hash)
		added.home = uint16(s.home(added.tag))
		p.n++
	}
}

// Fetch loads the index slots, and then the cells that they lead to. Each is a
// loop of its own, with no branch that waits for a load, so that the processor
// has many misses under way at once.
func (p *Prefetcher) Fetch() {
	const probeLength, cellLength = 8, 47 // that suit most keys
	probes, sink := p.probes[:p.n], p.sink
	for _, pr := range probes {
		sink += pr.block[int(pr.home)*slotSize] + pr.block[(int(pr.home)+probeLength-1)*slotSize]
	}
	var offsets [len(p.probes)]int
	for i, pr := range probes {
		for _, s := range slotsIn(pr.block[:], maxSlots+probeLength)[pr.home:][:probeLength] {
			if s.tag() == pr.tag {
				offsets[i] = s.offset()
				break
			}
		}
	}
	for i, pr := range probes {
		sink += pr.block[offsets[i]] + pr.block[(offsets[i]+cellLength)%blockSize]
	}
	p.sink = sink
}
