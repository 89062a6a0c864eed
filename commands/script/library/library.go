// Package library holds the functions that Redis gives to scripts, apart from
// the redis table: the safe part of Lua's own library, and bit, cjson, cmsgpack
// and struct.
//
// None of them reaches a file, a process or the network, and none keeps
// anything from one run to the next. Each charges the State for work and memory
// that grow with its input.
package library

import (
	"maps"

	"seep/commands/script/lua"
)

type (
	fields    = map[string]lua.Value
	functions = map[string]func(*lua.State)
)

var stringLibrary = Table(stringFunctions, nil)

// StringMetatable gives strings their methods.
var StringMetatable = lua.Library(fields{"__index": stringLibrary})

// Globals returns the libraries and the basic functions by name.
func Globals() map[string]lua.Value {
	return natives(baseFunctions, fields{
		"_VERSION":  lua.Constant("Lua 5.1"),
		"next":      next,
		"string":    stringLibrary,
		"table":     Table(tableFunctions, nil),
		"math":      Table(mathFunctions, mathConstants),
		"coroutine": Table(coroutineFunctions, nil),
		"os":        Table(functions{"clock": clock}, nil),
		"bit":       Table(bitFunctions, nil),
		"cjson":     Table(jsonFunctions, fields{"null": lua.Null}),
		"cmsgpack":  Table(msgpackFunctions, nil),
		"struct":    Table(structFunctions, nil),
	})
}

// Table returns a read-only table of functions and constants.
func Table(funcs map[string]func(*lua.State), constants map[string]lua.Value) lua.Value {
	return lua.Library(natives(funcs, constants)).Value()
}

func natives(funcs functions, constants fields) fields {
	all := fields{}
	maps.Copy(all, constants)
	for name, f := range funcs {
		all[name] = lua.Native(f)
	}
	return all
}
