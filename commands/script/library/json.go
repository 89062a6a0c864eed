package library

import (
	"fmt"
	"math"

	"seep/commands/script/lua"
)

// jsonSettings are cjson's settings, which last until the end of the run.
type jsonSettings struct {
	encodeDepth, decodeDepth int
	precision                int
	sparseRatio, sparseSafe  int
	// Each of these is off or on; encodeInvalid may also be asNull.
	sparseConvert, encodeInvalid, decodeInvalid, markArrays int
}

const (
	off = iota
	on
	asNull
)

var jsonFunctions = functions{
	"encode": jsonEncode,
	"decode": jsonDecode,

	"encode_max_depth":        setting(1, func(s *lua.State, j *jsonSettings) { intSetting(s, 1, &j.encodeDepth, 1, math.MaxInt32) }),
	"decode_max_depth":        setting(1, func(s *lua.State, j *jsonSettings) { intSetting(s, 1, &j.decodeDepth, 1, math.MaxInt32) }),
	"encode_number_precision": setting(1, func(s *lua.State, j *jsonSettings) { intSetting(s, 1, &j.precision, 1, 14) }),
	"encode_invalid_numbers":  setting(1, func(s *lua.State, j *jsonSettings) { switchSetting(s, &j.encodeInvalid, "off", "on", "null") }),
	"decode_invalid_numbers":  setting(1, func(s *lua.State, j *jsonSettings) { switchSetting(s, &j.decodeInvalid, "off", "on") }),

	"decode_array_with_array_mt": setting(1, func(s *lua.State, j *jsonSettings) { switchSetting(s, &j.markArrays, "off", "on") }),
	"encode_sparse_array": setting(3, func(s *lua.State, j *jsonSettings) {
		switchSetting(s, &j.sparseConvert, "off", "on")
		intSetting(s, 2, &j.sparseRatio, 0, math.MaxInt32)
		intSetting(s, 3, &j.sparseSafe, 0, math.MaxInt32)
	}),
}

var (
	// arrayMark, in a metatable, makes even an empty table a JSON array.
	arrayMark      = lua.Constant("__is_cjson_array")
	arrayMetatable = lua.Library(fields{arrayMark.String(): lua.Bool(true)})
)

func settingsOf(s *lua.State) *jsonSettings {
	return lua.Local(s, jsonSettings{
		encodeDepth: 1000, decodeDepth: 1000, precision: 14, sparseRatio: 2, sparseSafe: 10, decodeInvalid: on,
	})
}

// setting makes a function that changes the settings that it is given, and returns them all.
func setting(args int, update func(*lua.State, *jsonSettings)) func(*lua.State) {
	return func(s *lua.State) {
		if s.ArgCount() > args {
			s.ArgError(args+1, "found too many arguments")
		}
		update(s, settingsOf(s))
	}
}

func intSetting(s *lua.State, arg int, value *int, low, high int) {
	n := s.OptionalIntArg(arg, *value)
	if n < low || n > high {
		s.ArgError(1, fmt.Sprintf("expected integer between %d and %d", low, high))
	}
	*value = n
	s.Push(lua.Int(n))
}

func switchSetting(s *lua.State, value *int, names ...string) {
	switch set, ok := s.Arg(1).AsBool(); {
	case set:
		*value = on
	case ok:
		*value = off
	case !s.Arg(1).IsNil():
		*value = s.OptionArg(1, names...)
	}
	if *value == asNull {
		s.Push(s.String(names[asNull]))
	} else {
		s.Push(lua.Bool(*value == on))
	}
}

func checkOneArg(s *lua.State) {
	if s.ArgCount() != 1 {
		s.ArgError(1, "expected 1 argument")
	}
}
