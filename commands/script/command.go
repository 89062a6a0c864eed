package script

import (
	"math"
	"slices"
	"strconv"

	"seep/commands/script/lua"
	"seep/internal/resp"
)

// command holds the arguments of a call, in memory that the next call uses again.
type command struct {
	args  [][]byte
	bytes []byte
}

// set takes the arguments of the running function, and reports whether all are strings or numbers.
func (c *command) set(s *lua.State) bool {
	const maxNumberLength = 32
	size := 0
	for _, v := range s.Args() {
		if text, ok := v.AsString(); ok {
			size += len(text)
		} else if _, ok := v.AsNumber(); ok {
			size += maxNumberLength
		} else {
			return false
		}
	}
	s.Charge(size)
	c.args, c.bytes = c.args[:0], slices.Grow(c.bytes[:0], size+1)
	for _, v := range s.Args() {
		start := len(c.bytes)
		if f, ok := v.AsNumber(); ok {
			c.bytes = appendArgument(c.bytes, f)
		} else {
			text, _ := v.AsString()
			c.bytes = append(c.bytes, text...)
		}
		c.args = append(c.args, slices.Clip(c.bytes[start:]))
	}
	return true
}

// shrink lets go of the memory of a big call.
func (c *command) shrink() {
	const keptArgs, keptBytes = 256, 16 << 10
	if cap(c.args) > keptArgs || cap(c.bytes) > keptBytes {
		*c = command{}
	}
}

// appendArgument writes a number with every digit that it has, unlike tostring.
func appendArgument(dst []byte, f float64) []byte {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<62 {
		return strconv.AppendInt(dst, int64(f), 10)
	}
	if math.IsNaN(f) {
		return lua.AppendNumber(dst, f)
	}
	return resp.AppendFloat(dst, f)
}
