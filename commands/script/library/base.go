package library

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"seep/commands/script/lua"
)

var baseFunctions = functions{
	"assert":         assert,
	"collectgarbage": collectGarbage,
	"error":          raise,
	"gcinfo":         func(s *lua.State) { s.Push(lua.Int(s.Census() >> 10)) },
	"getmetatable":   getMetatable,
	"ipairs":         func(s *lua.State) { s.Push(nextItem, s.TableArg(1).Value(), lua.Int(0)) },
	"load":           load,
	"loadstring":     loadString,
	"pairs":          func(s *lua.State) { s.Push(next, s.TableArg(1).Value(), lua.Nil) },
	"pcall":          pcall,
	"rawequal":       rawEqual,
	"rawget":         rawGet,
	"rawset":         rawSet,
	"select":         selectArgs,
	"setmetatable":   setMetatable,
	"tonumber":       toNumber,
	"tostring":       toString,
	"type":           func(s *lua.State) { s.Push(s.String(s.AnyArg(1).Type())) },
	"unpack":         unpack,
	"xpcall":         xpcall,
}

var (
	// ErrField is the field that holds the message of an error table.
	ErrField = lua.Constant("err")

	metaProtected = lua.Constant("__metatable")
	metaToString  = lua.Constant("__tostring")

	next = lua.Native(func(s *lua.State) {
		if key, value := s.Next(s.TableArg(1), s.Arg(2)); key.IsNil() {
			s.Push(lua.Nil)
		} else {
			s.Push(key, value)
		}
	})

	nextItem = lua.Native(func(s *lua.State) {
		i := s.IntArg(2) + 1
		if v := s.TableArg(1).At(i); !v.IsNil() {
			s.Push(lua.Int(i), v)
		}
	})

	started = time.Now()
)

// CString returns what C would see of text: the part before its first NUL.
func CString(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

func clock(s *lua.State) { s.Push(lua.Number(time.Since(started).Seconds())) }

func assert(s *lua.State) {
	if !s.AnyArg(1).Truthy() {
		s.Errorf("%s", CString(s.OptionalStringArg(2, "assertion failed!")))
	}
	s.Push(s.Args()...)
}

func raise(s *lua.State) {
	level := s.OptionalIntArg(2, 1)
	if message, ok := s.Arg(1).ToString(); ok && level > 0 {
		s.Raise(s.String(s.Where(level) + message))
	}
	s.Raise(s.Arg(1))
}

// pcall gives the message of an error table in place of the table, as in Redis,
// where scripts rely on a failed redis.call giving a string.
func pcall(s *lua.State) {
	err := protect(s, s.AnyArg(1), s.Args()[1:])
	if err == nil {
		return
	}
	s.Push(lua.Bool(false))
	if err.Value.AsTable() == nil {
		s.Push(err.Value)
		return
	}
	message := s.Index(err.Value, ErrField)
	if _, ok := message.ToString(); !ok {
		s.Push(err.Value)
	}
	s.Push(message)
}

func xpcall(s *lua.State) {
	handler := s.AnyArg(2)
	err := protect(s, s.Arg(1), nil)
	if err == nil {
		return
	}
	var result lua.Value
	if s.Try(func() { result = s.Call(handler, err.Value) }) != nil {
		result = s.String("error in error handling")
	}
	s.Push(lua.Bool(false), result)
}

// protect pushes true and the results of fn, or else nothing.
func protect(s *lua.State, fn lua.Value, args []lua.Value) *lua.Error {
	return s.Try(func() {
		s.Push(lua.Bool(true))
		s.CallAll(fn, args...)
	})
}

// collectGarbage only reports. Go's collector serves the whole server, and is not a script's to steer.
func collectGarbage(s *lua.State) {
	if s.Arg(1).IsNil() || s.OptionArg(1, "count", "collect", "step", "stop", "restart", "setpause", "setstepmul") > 0 {
		s.Push(lua.Int(0))
		return
	}
	s.Push(lua.Number(float64(s.Census()) / 1024))
}

func getMetatable(s *lua.State) {
	if shown := s.Metafield(s.AnyArg(1), metaProtected); !shown.IsNil() {
		s.Push(shown)
		return
	}
	s.Push(s.Metatable(s.Arg(1)).Value())
}

func setMetatable(s *lua.State) {
	t, meta := s.TableArg(1), s.Arg(2).AsTable()
	if s.ArgCount() < 2 || meta == nil && !s.Arg(2).IsNil() {
		s.ArgError(2, "nil or table expected")
	}
	if !s.Metafield(t.Value(), metaProtected).IsNil() {
		s.Errorf("cannot change a protected metatable")
	}
	s.SetMetatable(t, meta)
	s.Push(t.Value())
}

func rawEqual(s *lua.State) { s.Push(lua.Bool(s.RawEqual(s.AnyArg(1), s.AnyArg(2)))) }

func rawGet(s *lua.State) { s.Push(s.Get(s.TableArg(1), s.AnyArg(2))) }

func rawSet(s *lua.State) {
	s.Set(s.TableArg(1), s.AnyArg(2), s.AnyArg(3))
	s.Push(s.Arg(1))
}

func loadString(s *lua.State) {
	source := s.StringArg(1)
	pushChunk(s, s.OptionalStringArg(2, source), source)
}

func load(s *lua.State) {
	name, read := s.OptionalStringArg(2, "=(load)"), s.FunctionArg(1)
	source := s.NewBuilder()
	err := s.Try(func() {
		for source.Len() <= lua.MaxSource {
			v := s.Call(read)
			piece, ok := v.ToString()
			if !ok && !v.IsNil() {
				s.Errorf("reader function must return a string")
			}
			if piece == "" {
				return
			}
			source.Add(piece)
		}
	})
	if err != nil {
		s.Push(lua.Nil, err.Value)
		return
	}
	pushChunk(s, name, source.Value().String())
}

func pushChunk(s *lua.State, name, source string) {
	if fn, err := s.Load(name, source); err != nil {
		s.Push(lua.Nil, s.String(err.Error()))
	} else {
		s.Push(fn)
	}
}

func selectArgs(s *lua.State) {
	count := s.ArgCount()
	if what, _ := s.Arg(1).AsString(); strings.HasPrefix(what, "#") {
		s.Push(lua.Int(count - 1))
		return
	}
	i := min(s.IntArg(1), count)
	if i < 0 {
		i += count
	}
	if i < 1 {
		s.ArgError(1, "index out of range")
	}
	s.Push(s.Args()[i:]...)
}

func unpack(s *lua.State) {
	t := s.TableArg(1)
	first, last := s.OptionalIntArg(2, 1), s.OptionalIntArg(3, s.Len(t))
	s.NeedRoom(last-first+1, "too many results to unpack")
	for i := first; i <= last; i++ {
		s.Push(t.At(i))
	}
}

func toString(s *lua.State) { s.Push(ToString(s, s.AnyArg(1))) }

// ToString is Lua's tostring.
func ToString(s *lua.State, v lua.Value) lua.Value {
	if f, ok := v.AsNumber(); ok {
		return s.Bytes(lua.AppendNumber(make([]byte, 0, 24), f))
	}
	if _, ok := v.AsString(); ok {
		return v
	}
	if handler := s.Metafield(v, metaToString); !handler.IsNil() {
		return s.Call(handler, v)
	}
	return s.String(v.String())
}

func toNumber(s *lua.State) {
	var f float64
	var ok bool
	if base := s.OptionalIntArg(2, 10); base == 10 {
		f, ok = s.ToNumber(s.AnyArg(1))
	} else {
		digits := s.StringArg(1)
		if base < 2 || base > 36 {
			s.ArgError(2, "base out of range")
		}
		s.Work(len(digits))
		f, ok = parseUnsigned(digits, base)
	}
	if ok {
		s.Push(lua.Number(f))
	} else {
		s.Push(lua.Nil)
	}
}

// parseUnsigned reads as C's strtoul does: a minus sign wraps around, and too many digits saturate.
func parseUnsigned(digits string, base int) (float64, bool) {
	digits, negative := strings.CutPrefix(strings.Trim(CString(digits), lua.Spaces), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	if base == 16 {
		digits = strings.TrimPrefix(strings.ToLower(digits), "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if errors.Is(err, strconv.ErrRange) {
		return math.MaxUint64, true
	}
	if negative {
		n = -n
	}
	return float64(n), err == nil
}
