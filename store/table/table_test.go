package table

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// model does to a map what it does to a table.
type model struct {
	*testing.T
	table  *Table
	want   map[string]Value // by name, after "+" if it is apart and "-" if not
	random *rand.Rand
	now    int64
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{T: t, table: New(), want: make(map[string]Value), random: rand.New(rand.NewPCG(seed, 0)), now: 1}
	t.Cleanup(m.table.Close)
	return m
}

func keyOf(id string) *Key {
	name := []byte(id[1:])
	return &Key{Name: name, Apart: id[0] == '+', Hash: Hash(name)}
}

func idOf(e Entry) string {
	if e.Apart() {
		return "+" + string(e.Name())
	}
	return "-" + string(e.Name())
}

func (m *model) id(among int) string {
	n := m.random.IntN(among)
	id := "+-"[n%2:][:1] + strconv.Itoa(n/2)
	if n%97 == 0 {
		id += strings.Repeat("n", maxName-3) // about the edge of a cell
	}
	return id
}

func (m *model) bytes() []byte {
	most := 12
	if m.random.IntN(20) == 0 {
		most = 2 * maxCell
	}
	p := make([]byte, m.random.IntN(most))
	first := m.random.Int()
	for i := range p {
		p[i] = byte(first + i)
	}
	return p
}

func (m *model) put(id string) {
	v := Value{Kind: uint8(m.random.IntN(MaxKind)), Bytes: m.bytes()}
	if m.random.IntN(3) == 0 {
		v.Deadline = m.now + 1 + m.random.Int64N(20000)
	}
	if e := m.table.Find(keyOf(id)); e.Exists() {
		m.compare(e.Replace(v), v)
	} else {
		m.compare(m.table.Insert(keyOf(id), v), v)
	}
	m.want[id] = v
}

func (m *model) splice(id string) {
	if v, ok := m.want[id]; ok {
		offset := m.random.IntN(len(v.Bytes) + 1)
		cut, insert := m.random.IntN(len(v.Bytes)-offset+1), m.bytes()
		v.Bytes = slices.Replace(v.Bytes, offset, offset+cut, insert...)
		m.compare(m.table.Find(keyOf(id)).Splice(offset, cut, insert), v)
		m.want[id] = v
	}
}

func (m *model) delete(id string) {
	e := m.table.Find(keyOf(id))
	if _, ok := m.want[id]; ok != e.Exists() {
		m.Fatalf("%q exists: %v, want %v", id, e.Exists(), ok)
	}
	if delete(m.want, id); e.Exists() {
		e.Delete()
	}
}

func (m *model) sweep() {
	for m.table.NextSweep() <= m.now {
		m.table.Sweep(m.now, false, func(e Entry) {
			if v := m.want[idOf(e)]; v.Deadline == 0 || v.Deadline > m.now {
				m.Fatalf("swept %q at %d, with the deadline %d", idOf(e), m.now, v.Deadline)
			}
			delete(m.want, idOf(e))
		})
	}
}

func (m *model) compare(e Entry, want Value) {
	if !e.Exists() || e.Bytes() == nil || e.Kind() != want.Kind || e.Deadline() != want.Deadline || !bytes.Equal(e.Bytes(), want.Bytes) {
		m.Fatalf("an entry is not %+v", want)
	}
}

func (m *model) check() {
	const longestRest = 5000
	expiring := 0
	for id, v := range m.want {
		m.compare(m.table.Find(keyOf(id)), v)
		if v.Deadline != 0 {
			expiring++
		}
		if v.Deadline != 0 && v.Deadline+longestRest < m.now {
			m.Fatalf("%q expired at %d and is still there at %d", id, v.Deadline, m.now)
		}
	}
	var frozen Frozen
	m.table.Freeze(&frozen)
	copied := 0
	for e := range frozen.All() {
		m.compare(e, m.want[idOf(e)])
		copied++
	}
	if n := len(m.want); m.table.Len() != n || copied != n || m.table.Expiring() != expiring {
		m.Fatalf("%d keys, %d copied, %d expiring; want %d, %d expiring", m.table.Len(), copied, m.table.Expiring(), n, expiring)
	}
}

func TestTableAgreesWithAMap(t *testing.T) {
	for seed, keys := range []int{10, 1000, 40000} {
		m := newModel(t, uint64(seed))
		empty := m.table.Bytes()
		for step := range 120000 {
			m.now++
			switch id := m.id(keys); m.random.IntN(5) {
			case 0:
				m.delete(id)
			case 1:
				m.splice(id)
			default:
				m.put(id)
			}
			if m.sweep(); step%30000 == 0 {
				m.check()
			}
		}
		m.check()
		for id := range m.want {
			m.delete(id)
		}
		m.check()
		if left := m.table.Bytes() - empty; left > 1024 || m.table.directory[0].depth > 0 {
			t.Errorf("after %d keys, the emptied table counts %d bytes at depth %d", keys, left, m.table.directory[0].depth)
		}
	}
}

func TestScanVisitsEachLastingKeyOnce(t *testing.T) {
	m := newModel(t, 7)
	visits := make(map[string]int)
	for i := range 500 {
		id := "-lasting" + strconv.Itoa(i)
		m.put(id)
		visits[id] = 0
	}
	// The table grows to many segments and shrinks to one, again and again.
	const passing, perStep = 20000, 100
	for position, n := uint32(0), 0; ; {
		position = m.table.Scan(position, func(e Entry) {
			if id := idOf(e); strings.HasPrefix(id, "-lasting") {
				visits[id]++
			}
		})
		if position == 0 {
			break
		}
		for ; n < 10*passing; n++ {
			if id := "+" + strconv.Itoa(n%passing); n/passing%2 == 0 {
				m.put(id)
			} else {
				m.delete(id)
			}
			if n%perStep == 0 {
				n++
				break
			}
		}
	}
	for id, n := range visits {
		if n != 1 {
			t.Errorf("%q was visited %d times", id, n)
		}
	}
}

// Among this many keys, hundreds share a tag with another.
func TestFindAllAgreesWithFind(t *testing.T) {
	const keys = 100_000
	table, lookups := New(), make([]Lookup, 2*keys)
	defer table.Close()
	for i := range lookups {
		name := []byte(strconv.Itoa(i / 2))
		lookups[i] = Lookup{Table: table, Key: &Key{Name: name, Apart: i%2 == 0, Hash: Hash(name)}}
		if i%3 > 0 {
			table.Insert(lookups[i].Key, Value{Kind: 1})
		}
	}
	FindAll(lookups)
	for i, l := range lookups {
		if l.Found.Exists() != (i%3 > 0) || l.Found.Exists() && l.Found != table.Find(l.Key) {
			t.Fatalf("looking up %+v gave %+v", l.Key, l.Found)
		}
	}
}

func TestIdleSurvivesAMove(t *testing.T) {
	m := newModel(t, 1)
	const now = 1_800_000_000_000
	e := m.table.Insert(keyOf("-k"), Value{})
	e.Touch(now)
	if idle := e.Splice(0, 0, make([]byte, 100)).Idle(now + 64_000); idle != 64_000 {
		t.Errorf("idle for %d ms, want 64000", idle)
	}
}

// An index whose size is no power of two has homes that begin between two tags.
func TestScanSeesEachKeyOnceAtEverySizeOfIndex(t *testing.T) {
	table, sizes := New(), make(map[int]bool)
	defer table.Close()
	for n := 1; n <= 2*maxKeys; n++ {
		name := fmt.Append(nil, n)
		table.Insert(&Key{Name: name, Hash: Hash(name)}, Value{})
		if n%200 != 0 {
			continue
		}
		sizes[len(table.directory[0].index)] = true
		seen := 0
		for position, done := uint32(0), false; !done; {
			next := table.Scan(position, func(Entry) { seen++ })
			if done = next == 0; !done && next <= position {
				t.Fatalf("with %d keys, the scan goes from %d to %d", n, position, next)
			}
			position = next
		}
		if seen != n {
			t.Fatalf("the scan saw %d keys of %d", seen, n)
		}
	}
	if !sizes[3*slotsStep] {
		t.Errorf("only indexes of the sizes %v were scanned", sizes)
	}
}
