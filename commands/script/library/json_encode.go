package library

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"seep/commands/script/lua"
)

// The characters that JSON escapes with a letter, and those letters.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonEscapes = `"\/bfnrt`
)

type jsonEncoder struct {
	*jsonSettings
	s   *lua.State
	out *lua.Builder
}

func jsonEncode(s *lua.State) {
	checkOneArg(s)
	e := jsonEncoder{settingsOf(s), s, s.NewBuilder()}
	e.value(s.Arg(1), 0)
	s.Push(e.out.Value())
}

func (e jsonEncoder) refuse(v lua.Value, reason string) {
	e.s.Errorf("Cannot serialise %s: %s", v.Type(), reason)
}

func (e jsonEncoder) value(v lua.Value, depth int) {
	if text, ok := v.AsString(); ok {
		e.text(text)
	} else if f, ok := v.AsNumber(); ok {
		e.number(f)
	} else if t := v.AsTable(); t != nil {
		e.table(t, depth+1)
	} else if _, ok := v.AsBool(); ok {
		e.out.Add(v.String())
	} else if v.IsNil() || v.Equal(lua.Null) {
		e.out.Add("null")
	} else {
		e.refuse(v, "type not supported")
	}
}

func (e jsonEncoder) text(text string) {
	e.out.Add(`"`)
	copied := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && c != '/' && c != 0x7f {
			continue
		}
		e.out.Add(text[copied:i])
		copied = i + 1
		if short := strings.IndexByte(jsonEscaped, c); short >= 0 {
			e.out.AddBytes('\\', jsonEscapes[short])
		} else {
			e.out.Add(fmt.Sprintf(`\u%04x`, c))
		}
	}
	e.out.Add(text[copied:])
	e.out.Add(`"`)
}

func (e jsonEncoder) number(f float64) {
	switch {
	case !math.IsNaN(f) && !math.IsInf(f, 0):
		e.out.AddBytes(strconv.AppendFloat(make([]byte, 0, 24), f, 'g', e.precision, 64)...)
	case e.encodeInvalid == off:
		e.refuse(lua.Number(f), "must not be NaN or Inf")
	case e.encodeInvalid == asNull:
		e.out.Add("null")
	case math.IsNaN(f):
		e.out.Add("nan")
	default:
		e.out.Add(lua.Number(f).String())
	}
}

func (e jsonEncoder) table(t *lua.Table, depth int) {
	if depth > min(e.encodeDepth, maxDepth) {
		e.s.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	if e.s.Metafield(t.Value(), arrayMark).Truthy() {
		e.array(t, e.s.Len(t), depth)
		return
	}
	length, items := arrayShape(e.s, t)
	sparse := e.sparseRatio > 0 && length > items*e.sparseRatio && length > e.sparseSafe
	switch {
	case sparse && e.sparseConvert == off:
		e.refuse(t.Value(), "excessively sparse array")
	case sparse || length <= 0:
		e.object(t, depth)
	default:
		e.array(t, length, depth)
	}
}

// arrayShape returns the highest key of t and the number of keys. The highest
// is -1 if some key is not a positive integer.
func arrayShape(s *lua.State, t *lua.Table) (highest, keys int) {
	for key := range s.Fields(t) {
		f, ok := key.AsNumber()
		if !ok || f < 1 || f > math.MaxInt32 || f != math.Floor(f) {
			return -1, 0
		}
		highest = max(highest, int(f))
		keys++
	}
	return highest, keys
}

func (e jsonEncoder) array(t *lua.Table, length, depth int) {
	e.out.Add("[")
	for i := range length {
		if i > 0 {
			e.out.Add(",")
		}
		e.value(t.At(i+1), depth)
	}
	e.out.Add("]")
}

func (e jsonEncoder) object(t *lua.Table, depth int) {
	e.out.Add("{")
	separator := ""
	for key, value := range e.s.Fields(t) {
		e.out.Add(separator)
		separator = ","
		if name, ok := key.AsString(); ok {
			e.text(name)
		} else if f, ok := key.AsNumber(); ok {
			e.out.Add(`"`)
			e.number(f)
			e.out.Add(`"`)
		} else {
			e.refuse(key, "table key must be a number or string")
		}
		e.out.Add(":")
		e.value(value, depth)
	}
	e.out.Add("}")
}
