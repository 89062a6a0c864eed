package library

import (
	"fmt"
	"math"
	"math/bits"

	"seep/commands/script/lua"
)

var bitFunctions = functions{
	"tobit":   func(s *lua.State) { pushBits(s, bitsArg(s, 1)) },
	"bnot":    func(s *lua.State) { pushBits(s, ^bitsArg(s, 1)) },
	"bswap":   func(s *lua.State) { pushBits(s, bits.ReverseBytes32(bitsArg(s, 1))) },
	"band":    reduce(func(a, b uint32) uint32 { return a & b }),
	"bor":     reduce(func(a, b uint32) uint32 { return a | b }),
	"bxor":    reduce(func(a, b uint32) uint32 { return a ^ b }),
	"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
	"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
	"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
	"rol":     shift(bits.RotateLeft32),
	"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
	"tohex":   toHex,
}

// bitsArg rounds an argument to the nearest integer, modulo 2^32: adding 2^52 + 2^51
// leaves that in the low bits of the mantissa.
func bitsArg(s *lua.State, n int) uint32 {
	return uint32(math.Float64bits(s.NumberArg(n) + (1<<52 + 1<<51)))
}

func pushBits(s *lua.State, x uint32) { s.Push(lua.Int(int(int32(x)))) }

func reduce(combine func(a, b uint32) uint32) func(*lua.State) {
	return func(s *lua.State) {
		x := bitsArg(s, 1)
		for i := s.ArgCount(); i > 1; i-- {
			x = combine(x, bitsArg(s, i))
		}
		pushBits(s, x)
	}
}

func shift(move func(x uint32, n int) uint32) func(*lua.State) {
	return func(s *lua.State) { pushBits(s, move(bitsArg(s, 1), int(bitsArg(s, 2)%32))) }
}

func toHex(s *lua.State) {
	x, digits, format := bitsArg(s, 1), 8, "%08x"
	if s.ArgCount() > 1 {
		digits = int(int32(bitsArg(s, 2)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	s.Push(s.String(fmt.Sprintf(format, x)[8-min(digits, 8):]))
}
