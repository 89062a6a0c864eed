package collection

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math"
	"slices"

	"github.com/tidwall/btree"

	"seep/store/table"
)

// Tree is a big collection. Reaching or changing an element, by name or by
// index, takes logarithmic time. It is a [table.Object].
type Tree struct {
	shape Shape
	named *btree.BTreeG[item] // by the hash of the name; nil for a list
	order *btree.BTreeG[item] // by score, or by a list's running number; for the others, named
	bytes int
}

// item is an element in a btree. Its bytes never change, so clones share them.
type item struct {
	key  uint64
	name []byte // the value, or the bits of the score, follows up to its capacity
}

// What memory a btree takes, as measured on the heap: its nodes are about half full.
const (
	treeBytes = 256
	itemBytes = 64
)

// seed differs from one process to the next, so that nobody can choose names that collide.
var seed = maphash.MakeSeed()

// nameKey has 32 bits, so that a cursor is exact in any client's kind of number.
func nameKey(name []byte) uint64 { return maphash.Bytes(seed, name) >> 32 }

// scoreKey returns an integer that sorts as the score does.
func scoreKey(score float64) uint64 {
	if score < 0 {
		return ^math.Float64bits(score)
	}
	return math.Float64bits(score) | 1<<63
}

// NewTree returns a tree of the packed elements.
func NewTree(p Packed) *Tree {
	byKey := func(a, b item) bool { return a.key < b.key }
	byKeyAndName := func(a, b item) bool { return a.key < b.key || a.key == b.key && bytes.Compare(a.name, b.name) < 0 }
	options := btree.Options{NoLocks: true}
	t := &Tree{shape: p.Shape, bytes: treeBytes}
	if p.Shape == List {
		t.order = btree.NewBTreeGOptions(byKey, options)
	} else {
		t.order = btree.NewBTreeGOptions(byKeyAndName, options)
		t.named = t.order
	}
	if p.Shape == Sorted {
		t.named = btree.NewBTreeGOptions(byKeyAndName, options)
	}
	t.Splice(0, 0, p.Bytes)
	return t
}

// Shape returns the shape of the collection.
func (t *Tree) Shape() Shape { return t.shape }

// Len returns the number of elements.
func (t *Tree) Len() int { return t.order.Len() }

// Bytes estimates the memory that the tree takes.
func (t *Tree) Bytes() int { return t.bytes }

// Clone returns an independent copy, in constant time.
func (t *Tree) Clone() table.Object {
	clone := *t
	clone.order = t.order.Copy()
	if t.named == t.order {
		clone.named = clone.order
	} else if t.named != nil {
		clone.named = t.named.Copy()
	}
	return &clone
}

// Get returns the element that has a name. The tree is not a list.
func (t *Tree) Get(name []byte) (Element, bool) {
	it, ok := t.named.Get(item{nameKey(name), name})
	if !ok {
		return Element{}, false
	}
	return t.element(it), true
}

// Put adds an element, in place of any of the same name. The tree is not a list.
func (t *Tree) Put(e Element) {
	it := t.newItem(e)
	it.key = nameKey(e.Name)
	if old, replaced := t.named.Set(it); replaced {
		t.forget(old)
	}
	if t.shape == Sorted {
		t.order.Set(item{scoreKey(e.Score), it.name})
	}
}

// Remove removes the element that has a name. The tree is not a list.
func (t *Tree) Remove(name []byte) {
	if old, ok := t.named.Delete(item{nameKey(name), name}); ok {
		t.forget(old)
	}
}

// Splice removes cut elements at an index and adds packed ones: there in a
// list, and otherwise where they belong.
func (t *Tree) Splice(at, cut int, packed []byte) {
	for range cut {
		it, _ := t.order.GetAt(at)
		if t.shape == List {
			t.order.Delete(it)
			t.forget(it)
		} else {
			t.Remove(it.name)
		}
	}
	added := Packed{t.shape, packed}
	if t.shape == List {
		t.insert(at, added)
		return
	}
	for e := range added.All {
		t.Put(e)
	}
}

// insert numbers the new elements of a list to fit in at an index. In the
// middle there is a gap only where others were removed. If it is too narrow,
// elements move toward the nearer end.
func (t *Tree) insert(at int, added Packed) {
	queue := make([]item, 0, 8)
	for e := range added.All {
		queue = append(queue, t.newItem(e))
	}
	neighbour, step := at-1, uint64(1)
	if at < t.Len()-at {
		neighbour, step = at, -step
		slices.Reverse(queue)
	}
	key := uint64(1) << 63
	if it, ok := t.order.GetAt(neighbour); ok {
		key = it.key
	}
	for ; len(queue) > 0; queue = queue[1:] {
		key += step
		if displaced, ok := t.order.Set(item{key, queue[0].name}); ok {
			queue = append(queue, displaced)
		}
	}
}

// Pieces yields all elements, packed, in pieces of about the given size, each
// with the index of its first element. A piece is good only until the next.
func (t *Tree) Pieces(size int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var piece []byte
		first, next := 0, 0
		t.order.Scan(func(it item) bool {
			piece = t.shape.Append(piece, t.element(it))
			if next++; len(piece) < size && next < t.Len() {
				return true
			}
			more := yield(first, piece)
			first, piece = next, piece[:0]
			return more
		})
	}
}

// newItem copies an element, and counts its memory.
func (t *Tree) newItem(e Element) item {
	tail := e.Value
	if t.shape == Sorted {
		tail = binary.NativeEndian.AppendUint64(make([]byte, 0, 8), math.Float64bits(e.Score))
	}
	name := append(make([]byte, 0, len(e.Name)+len(tail)), e.Name...)
	copy(name[len(name):cap(name)], tail)
	it := item{name: name}
	t.bytes += t.weight(it)
	return it
}

// forget finishes the removal of an item that has left its first btree.
func (t *Tree) forget(it item) {
	t.bytes -= t.weight(it)
	if t.shape == Sorted {
		t.order.Delete(item{scoreKey(t.element(it).Score), it.name})
	}
}

func (t *Tree) weight(it item) int {
	size := cap(it.name)
	size += itemBytes + max(size/16, 8) // the allocator rounds up
	if t.shape == Sorted {
		size += itemBytes
	}
	return size
}

func (t *Tree) element(it item) Element {
	size := len(it.name)
	e, tail := Element{Name: it.name[:size:size]}, it.name[size:cap(it.name)]
	if t.shape == Sorted {
		e.Score = math.Float64frombits(binary.NativeEndian.Uint64(tail))
	} else {
		e.Value = tail
	}
	return e
}

// walk visits the elements from one index up to another, or down from the other.
func (t *Tree) walk(from, to int, backward bool, yield func(Element) bool) {
	left := to - from
	visit := func(it item) bool {
		left--
		return left >= 0 && yield(t.element(it))
	}
	if backward {
		last, _ := t.order.GetAt(to - 1)
		t.order.Descend(last, visit)
	} else {
		first, _ := t.order.GetAt(from)
		t.order.Ascend(first, visit)
	}
}

// scan is [View.Scan]. Names that have the same hash are visited together.
func (t *Tree) scan(cursor uint64, count int, visit func(Element)) (next uint64) {
	t.named.Ascend(item{key: cursor}, func(it item) bool {
		if count <= 0 && it.key != cursor {
			next = it.key
			return false
		}
		cursor, count = it.key, count-1
		visit(t.element(it))
		return true
	})
	return next
}
