package script

import (
	"strings"

	"seep/commands/budget"
	"seep/commands/script/library"
	"seep/commands/script/lua"
	"seep/internal/resp"
)

// resultWriter turns what a script returns into a reply. It runs no Lua code.
type resultWriter struct {
	s        *lua.State
	w        *resp.Writer
	start    int // of the reply in w
	protocol int // the script's, not the client's
	memory   *budget.Share
}

var lineEnds = strings.NewReplacer("\r", " ", "\n", " ")

func (r *resultWriter) value(v lua.Value, depth int) {
	r.s.Work(1)
	var err error
	if f, ok := v.AsNumber(); ok {
		err = r.w.Int(lua.Truncate(f))
	} else if text, ok := v.AsString(); ok {
		err = r.w.BulkString(text)
	} else if t := v.AsTable(); t != nil {
		err = r.table(t, depth+1)
	} else if b, ok := v.AsBool(); ok && r.protocol == 3 {
		err = r.w.Bool(b)
	} else if b {
		err = r.w.Int(1)
	} else {
		err = r.w.Null()
	}
	// A small value can make a huge reply, by holding one table many times.
	if len(r.w.Buf)-r.start > MaxMemory {
		err = errResultSize
	}
	if err == nil {
		err = r.memory.Hold(budget.Replies, len(r.w.Buf))
	}
	if err != nil {
		r.s.Abort(err)
	}
}

func (r *resultWriter) table(t *lua.Table, depth int) error {
	if depth > maxResultDepth {
		return errResultDepth
	}
	if text, ok := t.Get(library.ErrField).AsString(); ok {
		r.w.Error(resp.ParseError(strings.TrimRight(library.CString(text), "\r\n")))
		return nil
	}
	if text, ok := t.Get(okField).AsString(); ok {
		return r.w.Status(library.CString(text))
	}
	if f, ok := t.Get(doubleField).AsNumber(); ok {
		return r.w.Double(f)
	}
	if digits, ok := t.Get(bigNumberField).AsString(); ok {
		return r.w.BigNumber(lineEnds.Replace(digits))
	}
	if verbatim := t.Get(verbatimField).AsTable(); verbatim != nil {
		format, hasFormat := verbatim.Get(formatField).AsString()
		if text, ok := verbatim.Get(stringField).AsString(); ok && hasFormat {
			return r.w.Verbatim((library.CString(format) + "   ")[:3], text)
		}
	}
	if pairs := t.Get(mapField).AsTable(); pairs != nil {
		r.w.Map(r.s.Count(pairs))
		for key, value := range r.s.Fields(pairs) {
			r.value(key, depth)
			r.value(value, depth)
		}
		return nil
	}
	if members := t.Get(setField).AsTable(); members != nil {
		r.w.Set(r.s.Count(members))
		for key := range r.s.Fields(members) {
			r.value(key, depth)
		}
		return nil
	}
	length := 0
	for !t.At(length + 1).IsNil() {
		length++
	}
	r.w.Array(length)
	for i := range length {
		r.value(t.At(i+1), depth)
	}
	return nil
}
