package library

import "seep/commands/script/lua"

var tableFunctions = functions{
	"concat":   tableConcat,
	"foreach":  tableForEach,
	"foreachi": tableForEachItem,
	"getn":     func(s *lua.State) { s.Push(lua.Int(s.Len(s.TableArg(1)))) },
	"insert":   tableInsert,
	"maxn":     tableMaxIndex,
	"remove":   tableRemove,
	"sort":     tableSort,
}

func tableConcat(s *lua.State) {
	separator, t := s.OptionalStringArg(2, ""), s.TableArg(1)
	first, last := s.OptionalIntArg(3, 1), s.OptionalIntArg(4, s.Len(t))
	b := s.NewBuilder()
	for i := first; i <= last; i++ {
		item, ok := t.At(i).ToString()
		if !ok {
			s.Errorf("invalid value (%s) at index %d in table for 'concat'", t.At(i).Type(), i)
		}
		b.Add(item)
		if i < last {
			b.Add(separator)
		}
	}
	s.Push(b.Value())
}

func tableForEach(s *lua.State) {
	t, visit := s.TableArg(1), s.FunctionArg(2)
	for key, value := range s.Fields(t) {
		if result := s.Call(visit, key, value); !result.IsNil() {
			s.Push(result)
			return
		}
	}
}

func tableForEachItem(s *lua.State) {
	t, visit := s.TableArg(1), s.FunctionArg(2)
	for i := range s.Len(t) {
		if result := s.Call(visit, lua.Int(i+1), t.At(i+1)); !result.IsNil() {
			s.Push(result)
			return
		}
	}
}

func tableMaxIndex(s *lua.State) {
	highest := 0.0
	for key := range s.Fields(s.TableArg(1)) {
		if f, ok := key.AsNumber(); ok {
			highest = max(highest, f)
		}
	}
	s.Push(lua.Number(highest))
}

func tableInsert(s *lua.State) {
	t := s.TableArg(1)
	end := s.Len(t) + 1
	at := end
	switch s.ArgCount() {
	case 2:
	case 3:
		at = s.IntArg(2)
	default:
		s.Errorf("wrong number of arguments to 'insert'")
	}
	for i := end; i > at; i-- {
		s.SetAt(t, i, t.At(i-1))
	}
	s.SetAt(t, at, s.Arg(s.ArgCount()))
}

func tableRemove(s *lua.State) {
	t := s.TableArg(1)
	last := s.Len(t)
	at := s.OptionalIntArg(2, last)
	if at < 1 || at > last {
		return
	}
	s.Push(t.At(at))
	for ; at < last; at++ {
		s.SetAt(t, at, t.At(at+1))
	}
	s.SetAt(t, last, lua.Nil)
}

func tableSort(s *lua.State) {
	o := sorter{s: s, t: s.TableArg(1)}
	if !s.Arg(2).IsNil() {
		o.compare = s.FunctionArg(2)
	}
	o.sort(1, s.Len(o.t))
}

// sorter is a quicksort with the median of three. Go's sort would leave equal
// items in another order than Redis does.
type sorter struct {
	s       *lua.State
	t       *lua.Table
	compare lua.Value
}

func (o sorter) less(a, b lua.Value) bool {
	if o.compare.IsNil() {
		o.s.Work(1)
		return o.s.Less(a, b)
	}
	return o.s.Call(o.compare, a, b).Truthy()
}

func (o sorter) swap(i, j int) {
	a, b := o.t.At(i), o.t.At(j)
	o.s.SetAt(o.t, i, b)
	o.s.SetAt(o.t, j, a)
}

// order swaps two items if the later is less, and reports whether it did.
func (o sorter) order(i, j int) bool {
	wrong := o.less(o.t.At(j), o.t.At(i))
	if wrong {
		o.swap(i, j)
	}
	return wrong
}

func (o sorter) sort(low, high int) {
	for low < high {
		o.order(low, high)
		if high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !o.order(low, middle) {
			o.order(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursing into the smaller side only keeps the depth logarithmic.
		if split := o.partition(low, middle, high); split-low < high-split {
			o.sort(low, split-1)
			low = split + 1
		} else {
			o.sort(split+1, high)
			high = split - 1
		}
	}
}

// partition returns where the item from middle ends up, with none greater before it and none less after it.
func (o sorter) partition(low, middle, high int) int {
	pivot := o.t.At(middle)
	o.swap(middle, high-1)
	for i, j := low, high-1; ; o.swap(i, j) {
		for i++; o.less(o.t.At(i), pivot); i++ {
			o.check(i <= high)
		}
		for j--; o.less(pivot, o.t.At(j)); j-- {
			o.check(j >= low)
		}
		if j < i {
			o.swap(high-1, i)
			return i
		}
	}
}

func (o sorter) check(inRange bool) {
	if !inRange {
		o.s.Errorf("invalid order function for sorting")
	}
}
