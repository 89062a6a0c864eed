package library

import (
	"math"

	"seep/commands/script/lua"
)

var msgpackFunctions = functions{
	"pack":         msgpackPack,
	"unpack":       func(s *lua.State) { msgpackUnpack(s, 0, 0) },
	"unpack_one":   func(s *lua.State) { msgpackUnpack(s, 1, s.OptionalIntArg(2, 0)) },
	"unpack_limit": func(s *lua.State) { msgpackUnpack(s, s.IntArg(2), s.OptionalIntArg(3, 0)) },
}

// MessagePack's type bytes. Those with a size in their name are followed by
// the ones for twice, four times and eight times that size, where such exist.
const (
	mpFixMap      = 0x80
	mpFixArray    = 0x90
	mpFixString   = 0xa0
	mpNil         = 0xc0
	mpFalse       = 0xc2
	mpTrue        = 0xc3
	mpFloat32     = 0xca
	mpFloat64     = 0xcb
	mpUint8       = 0xcc
	mpInt8        = 0xd0
	mpString8     = 0xd9
	mpArray16     = 0xdc
	mpMap16       = 0xde
	mpFixNegative = 0xe0
)

// maxPackDepth is the depth at which a table is packed as nil, which ends cycles.
const maxPackDepth = 16

type packer struct {
	s   *lua.State
	out *lua.Builder
}

func msgpackPack(s *lua.State) {
	if s.ArgCount() == 0 {
		s.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{s, s.NewBuilder()}
	for _, v := range s.Args() {
		p.value(v, 0)
	}
	s.Push(p.out.Value())
}

func (p packer) value(v lua.Value, depth int) {
	if text, ok := v.AsString(); ok {
		p.stringHeader(len(text))
		p.out.Add(text)
	} else if f, ok := v.AsNumber(); ok {
		p.number(f)
	} else if t := v.AsTable(); t != nil && depth < maxPackDepth {
		p.table(t, depth+1)
	} else if b, ok := v.AsBool(); b {
		p.out.AddBytes(mpTrue)
	} else if ok {
		p.out.AddBytes(mpFalse)
	} else {
		p.out.AddBytes(mpNil)
	}
}

func (p packer) tagged(tag byte, n uint64, size int) {
	p.out.AddBytes(tag)
	addInteger(p.out, n, size, bigEndian)
}

// sized writes n in the first size, from that of tag on, whose bits hold magnitude.
func (p packer) sized(tag byte, size int, n, magnitude uint64) {
	for ; size < 8 && magnitude >= 1<<(8*size); size *= 2 {
		tag++
	}
	p.tagged(tag, n, size)
}

func (p packer) stringHeader(length int) {
	if length < 32 {
		p.out.AddBytes(mpFixString | byte(length))
	} else {
		p.sized(mpString8, 1, uint64(length), uint64(length))
	}
}

func (p packer) tableHeader(fixed, sized byte, length int) {
	if length < 16 {
		p.out.AddBytes(fixed | byte(length))
	} else {
		p.sized(sized, 2, uint64(length), uint64(length))
	}
}

func (p packer) number(f float64) {
	switch n := lua.Truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		p.tagged(mpFloat32, uint64(math.Float32bits(float32(f))), 4)
	case float64(n) != f:
		p.tagged(mpFloat64, math.Float64bits(f), 8)
	case n >= -32 && n <= 127:
		p.out.AddBytes(byte(n))
	case n > 0:
		p.sized(mpUint8, 1, uint64(n), uint64(n))
	default:
		p.sized(mpInt8, 1, uint64(n), uint64(^n)<<1)
	}
}

func (p packer) table(t *lua.Table, depth int) {
	if length, keys := arrayShape(p.s, t); length == keys {
		p.tableHeader(mpFixArray, mpArray16, length)
		for i := range length {
			p.value(t.At(i+1), depth)
		}
		return
	}
	p.tableHeader(mpFixMap, mpMap16, p.s.Count(t))
	for key, value := range p.s.Fields(t) {
		p.value(key, depth)
		p.value(value, depth)
	}
}

type unpacker struct {
	s    *lua.State
	rest string
}

// msgpackUnpack pushes every value, or else the next offset and at most limit values from offset on.
func msgpackUnpack(s *lua.State, limit, offset int) {
	data, all := s.StringArg(1), limit == 0 && offset == 0
	switch {
	case limit < 0 || offset < 0:
		s.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	case offset > len(data):
		s.Errorf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u := unpacker{s, data[offset:]}
	var values []lua.Value
	for u.rest != "" && (all || len(values) < limit) {
		s.NeedRoom(len(values)+1, "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		values = append(values, u.value(0))
	}
	switch {
	case all:
	case u.rest == "":
		s.Push(lua.Int(-1))
	default:
		s.Push(lua.Int(len(data) - len(u.rest)))
	}
	s.Push(values...)
}

func (u *unpacker) take(size uint64) string {
	if size > uint64(len(u.rest)) {
		u.s.Errorf("Missing bytes in input.")
	}
	taken := u.rest[:size]
	u.rest = u.rest[size:]
	return taken
}

func (u *unpacker) unsigned(size uint64) uint64 { return readInteger(u.take(size), bigEndian) }

func (u *unpacker) value(depth int) lua.Value {
	if depth++; depth > maxDepth {
		u.s.Errorf("stack overflow (too many nested values)")
	}
	switch tag := u.take(1)[0]; {
	case tag < mpFixMap || tag >= mpFixNegative:
		return lua.Int(int(int8(tag)))
	case tag < mpFixArray:
		return u.object(uint64(tag-mpFixMap), depth)
	case tag < mpFixString:
		return u.array(uint64(tag-mpFixArray), depth)
	case tag < mpNil:
		return u.s.String(u.take(uint64(tag - mpFixString)))
	case tag == mpNil:
		return lua.Nil
	case tag == mpFalse || tag == mpTrue:
		return lua.Bool(tag == mpTrue)
	case tag == mpFloat32:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(4)))))
	case tag == mpFloat64:
		return lua.Number(math.Float64frombits(u.unsigned(8)))
	case tag >= mpUint8 && tag < mpInt8:
		return lua.Number(float64(int64(u.unsigned(1 << (tag - mpUint8)))))
	case tag >= mpInt8 && tag < mpInt8+4:
		size := 1 << (tag - mpInt8)
		return lua.Number(float64(signExtend(u.unsigned(uint64(size)), size)))
	case tag >= mpMap16:
		return u.object(u.unsigned(2<<(tag-mpMap16)), depth)
	case tag >= mpArray16:
		return u.array(u.unsigned(2<<(tag-mpArray16)), depth)
	case tag >= mpString8:
		return u.s.String(u.take(u.unsigned(1 << (tag - mpString8))))
	}
	u.s.Errorf("Bad data format in input.")
	return lua.Nil
}

func (u *unpacker) array(length uint64, depth int) lua.Value {
	t := u.s.NewTable(0, 0)
	for i := range int(length) {
		u.s.SetAt(t, i+1, u.value(depth))
	}
	return t.Value()
}

func (u *unpacker) object(length uint64, depth int) lua.Value {
	t := u.s.NewTable(0, 0)
	for range length {
		u.s.Set(t, u.value(depth), u.value(depth))
	}
	return t.Value()
}
