package lua

import (
	"math"
	"strings"
)

// maxMetaChain bounds a chain of __index or __newindex tables, which may be a cycle.
const maxMetaChain = 100

var (
	metaIndex     = Constant("__index")
	metaNewIndex  = Constant("__newindex")
	metaCall      = Constant("__call")
	metaConcat    = Constant("__concat")
	metaEqual     = Constant("__eq")
	metaLess      = Constant("__lt")
	metaLessEqual = Constant("__le")

	metaArithmetic = [...]Value{
		opAdd:      Constant("__add"),
		opSubtract: Constant("__sub"),
		opMultiply: Constant("__mul"),
		opDivide:   Constant("__div"),
		opModulo:   Constant("__mod"),
		opPower:    Constant("__pow"),
		opNegate:   Constant("__unm"),
	}
)

// Metatable returns the metatable of v, or nil.
func (s *State) Metatable(v Value) *Table {
	switch r := v.ref.(type) {
	case *Table:
		return r.meta
	case *text:
		return s.stringMeta
	}
	return nil
}

// Metafield returns a field of v's metatable.
func (s *State) Metafield(v, name Value) Value {
	if meta := s.Metatable(v); meta != nil {
		return meta.Get(name)
	}
	return Nil
}

// eitherMetafield returns the metamethod of a binary operator.
func (s *State) eitherMetafield(a, b, name Value) Value {
	if handler := s.Metafield(a, name); !handler.IsNil() {
		return handler
	}
	return s.Metafield(b, name)
}

// sharedMetafield returns the metamethod of a comparison, which both sides must have.
func (s *State) sharedMetafield(a, b, name Value) Value {
	if handler := s.Metafield(a, name); handler.Equal(s.Metafield(b, name)) {
		return handler
	}
	return Nil
}

// Index returns object[key], with metamethods. Like an argument of Call, object
// counts as held meanwhile, though a metamethod further up the chain is not given it.
func (s *State) Index(object, key Value) Value {
	s.Push(object)
	v := s.index(object, key, unnamed)
	s.top--
	return v
}

func (s *State) index(object, key Value, register int32) Value {
	for range maxMetaChain {
		t := object.AsTable()
		if t != nil {
			if v := s.Get(t, key); !v.IsNil() {
				return v
			}
		}
		handler := s.Metafield(object, metaIndex)
		switch {
		case handler.IsFunction():
			return s.Call(handler, object, key)
		case !handler.IsNil():
			object, register = handler, unnamed
		case t == nil:
			s.typeError("index", object, register)
		default:
			return Nil
		}
	}
	s.fail("loop in gettable")
	return Nil
}

func (s *State) setIndex(object, key, value Value, register int32) {
	for range maxMetaChain {
		handler := s.Metafield(object, metaNewIndex)
		if t := object.AsTable(); t != nil {
			s.checkWritable(t)
			if place := s.place(t, key); handler.IsNil() || !place.IsNil() {
				*place = value
				return
			}
		}
		switch {
		case handler.IsFunction():
			s.Call(handler, object, key, value)
			return
		case handler.IsNil():
			s.typeError("index", object, register)
		}
		object, register = handler, unnamed
	}
	s.fail("loop in settable")
}

func compute(op opcode, a, b float64) float64 {
	switch op {
	case opAdd:
		return a + b
	case opSubtract:
		return a - b
	case opMultiply:
		return a * b
	case opDivide:
		return a / b
	case opModulo:
		// The conversion keeps arm64 from fusing the two steps, which rounds differently.
		return a - float64(math.Floor(a/b)*b)
	case opPower:
		return Pow(a, b)
	default:
		return -a
	}
}

// arithmetic handles operands that are not both numbers.
func (s *State) arithmetic(in *instruction, a, b Value) Value {
	x, aOK := s.ToNumber(a)
	y, bOK := s.ToNumber(b)
	if aOK && bOK {
		return Number(compute(in.op, x, y))
	}
	handler := s.eitherMetafield(a, b, metaArithmetic[in.op])
	if handler.IsNil() {
		if aOK {
			s.typeError("perform arithmetic on", b, in.c)
		}
		s.typeError("perform arithmetic on", a, in.b)
	}
	return s.Call(handler, a, b)
}

// RawEqual is Equal for values that a script chose.
func (s *State) RawEqual(a, b Value) bool {
	s.workOn(a)
	return a.Equal(b)
}

func (s *State) equal(a, b Value) bool {
	if a.Equal(b) {
		return true
	}
	handler := s.sharedMetafield(a, b, metaEqual)
	return !handler.IsNil() && s.Call(handler, a, b).Truthy()
}

// Less returns a < b, with metamethods.
func (s *State) Less(a, b Value) bool { return s.ordered(a, b, false) }

func (s *State) ordered(a, b Value, orEqual bool) bool {
	if a.Type() != b.Type() {
		s.fail("attempt to compare %s with %s", a.Type(), b.Type())
	}
	if x, ok := a.AsNumber(); ok {
		return x < b.num || orEqual && x == b.num
	}
	if x, ok := a.AsString(); ok {
		y, _ := b.AsString()
		s.workOn(a)
		return x < y || orEqual && x == y
	}
	if handler := s.sharedMetafield(a, b, metaLessEqual); orEqual && !handler.IsNil() {
		return s.Call(handler, a, b).Truthy()
	}
	handler := s.sharedMetafield(a, b, metaLess)
	if handler.IsNil() {
		s.fail("attempt to compare two %s values", a.Type())
	}
	if orEqual {
		return !s.Call(handler, b, a).Truthy()
	}
	return s.Call(handler, a, b).Truthy()
}

func (s *State) length(v Value, register int32) int {
	if t := v.AsTable(); t != nil {
		return s.Len(t)
	}
	str, ok := v.AsString()
	if !ok {
		s.typeError("get length of", v, register)
	}
	return len(str)
}

func isText(v Value) bool {
	switch v.ref.(type) {
	case *text, number:
		return true
	}
	return false
}

// concat joins the registers from first to last, from the right.
func (s *State) concat(first, last int32) Value {
	for {
		regs := s.stack[s.running().base:]
		if first == last {
			return regs[first]
		}
		from := last + 1
		for from > first && isText(regs[from-1]) {
			from--
		}
		if from < last {
			regs[from] = s.join(regs[from : last+1])
			last = from
			continue
		}
		a, b := regs[last-1], regs[last]
		handler := s.eitherMetafield(a, b, metaConcat)
		if handler.IsNil() {
			if isText(a) {
				s.typeError("concatenate", b, last)
			}
			s.typeError("concatenate", a, last-1)
		}
		last--
		s.store(last, s.Call(handler, a, b))
	}
}

// join concatenates strings and numbers.
func (s *State) join(parts []Value) Value {
	const maxNumberLength = 24
	size := 0
	for _, v := range parts {
		if str, ok := v.AsString(); ok {
			size += len(str)
		} else {
			size += maxNumberLength
		}
	}
	if size <= maxArenaString {
		short := make([]byte, 0, maxArenaString)
		for _, v := range parts {
			if str, ok := v.AsString(); ok {
				short = append(short, str...)
			} else {
				short = AppendNumber(short, v.num)
			}
		}
		return s.Bytes(short)
	}
	s.Charge(textSize + size)
	var long strings.Builder
	long.Grow(size)
	for _, v := range parts {
		str, _ := v.ToString()
		long.WriteString(str)
	}
	return s.wrap(long.String())
}
