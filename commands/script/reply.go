package script

import (
	"bytes"
	"math/bits"

	"seep/commands/script/lua"
	"seep/internal/resp"
)

// The fields by which a table stands for a kind of reply.
var (
	okField        = lua.Constant("ok")
	doubleField    = lua.Constant("double")
	bigNumberField = lua.Constant("big_number")
	verbatimField  = lua.Constant("verbatim_string")
	formatField    = lua.Constant("format")
	stringField    = lua.Constant("string")
	mapField       = lua.Constant("map")
	setField       = lua.Constant("set")
	// countedField means nothing here, but scripts that pass errors on show it.
	countedField = lua.Constant("ignore_error_stats_update")
)

// replyReader turns the reply of a command into a Lua value. The reply is the
// server's own, so it is well formed.
type replyReader struct {
	s        *lua.State
	protocol int
	rest     []byte
}

func (r *replyReader) value() lua.Value {
	s, kind := r.s, r.rest[0]
	line := r.take(bytes.IndexByte(r.rest, '\r'))[1:]
	switch kind {
	case '+':
		return wrap(s, okField, s.Bytes(line)).Value()
	case '-':
		t := errorTable(s, string(line))
		s.Set(t, countedField, lua.Bool(true))
		return t.Value()
	case '_':
		return lua.Nil
	case '#':
		return lua.Bool(line[0] == 't')
	case ',':
		f, _ := lua.ParseNumber(string(line))
		return wrap(s, doubleField, lua.Number(f)).Value()
	}

	n, _ := resp.ParseInt(line)
	switch {
	case kind == ':':
		return lua.Number(float64(n))
	case n < 0:
		return lua.Bool(false)
	case kind == '$':
		return s.Bytes(r.take(int(n)))
	case kind == '=':
		format, text, _ := bytes.Cut(r.take(int(n)), []byte(":"))
		t := wrap(s, stringField, s.Bytes(text))
		s.Set(t, formatField, s.Bytes(format))
		return wrap(s, verbatimField, t.Value()).Value()
	case kind == '%':
		return r.collection(mapField, n, r.value)
	case kind == '~':
		return r.collection(setField, n, func() lua.Value { return lua.Bool(true) })
	}
	return r.array(int(n))
}

// array makes the table that adding the items one by one would, since its size
// shows in its length once it has holes. Only RESP3 makes holes from the start.
func (r *replyReader) array(length int) lua.Value {
	size := 0
	if r.protocol == 2 && length > 0 {
		size = 1 << bits.Len(uint(length-1))
	}
	t := r.s.NewTable(size, 0)
	for i := range length {
		r.s.SetAt(t, i+1, r.value())
	}
	return t.Value()
}

// take returns the next n bytes, and skips the line end after them.
func (r *replyReader) take(n int) []byte {
	taken := r.rest[:n]
	r.rest = r.rest[n+len("\r\n"):]
	return taken
}

func (r *replyReader) collection(field lua.Value, keys int64, value func() lua.Value) lua.Value {
	t := r.s.NewTable(0, 0)
	for range keys {
		r.s.Set(t, r.value(), value())
	}
	return wrap(r.s, field, t.Value()).Value()
}
