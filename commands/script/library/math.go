package library

import (
	"math"
	"math/rand/v2"

	"seep/commands/script/lua"
)

const radiansPerDegree = math.Pi / 180

var mathConstants = fields{"huge": lua.Number(math.Inf(1)), "pi": lua.Number(math.Pi)}

var mathFunctions = functions{
	"abs":   func(s *lua.State) { s.Push(lua.Number(math.Abs(s.NumberArg(1)))) },
	"acos":  unary(math.Acos),
	"asin":  unary(math.Asin),
	"atan":  unary(math.Atan),
	"atan2": binary(math.Atan2),
	"ceil":  unary(math.Ceil),
	"cos":   unary(math.Cos),
	"cosh":  unary(math.Cosh),
	"deg":   unary(func(x float64) float64 { return x / radiansPerDegree }),
	"exp":   unary(math.Exp),
	"floor": unary(math.Floor),
	"fmod":  binary(math.Mod),
	"frexp": frexp,
	"ldexp": binary(func(x, y float64) float64 { return math.Ldexp(x, int(int32(lua.Truncate(y)))) }),
	"log":   unary(math.Log),
	"log10": unary(log10),
	"max":   extreme(func(x, best float64) bool { return x > best }),
	"min":   extreme(func(x, best float64) bool { return x < best }),
	"mod":   binary(math.Mod),
	"modf":  modf,
	"pow":   binary(lua.Pow),
	"rad":   unary(func(x float64) float64 { return x * radiansPerDegree }),
	"sin":   unary(math.Sin),
	"sinh":  unary(math.Sinh),
	"sqrt":  unary(math.Sqrt),
	"tan":   unary(math.Tan),
	"tanh":  unary(math.Tanh),

	"random":     random,
	"randomseed": func(s *lua.State) { *generator(s) = rand48(uint32(s.IntArg(1)))<<16 | 0x330E },
}

func unary(f func(float64) float64) func(*lua.State) {
	return func(s *lua.State) { s.Push(lua.Number(f(s.NumberArg(1)))) }
}

func binary(f func(x, y float64) float64) func(*lua.State) {
	return func(s *lua.State) {
		y := s.NumberArg(2) // Redis complains of the second argument first.
		s.Push(lua.Number(f(s.NumberArg(1), y)))
	}
}

func extreme(beats func(x, best float64) bool) func(*lua.State) {
	return func(s *lua.State) {
		best := s.NumberArg(1)
		for i := 2; i <= s.ArgCount(); i++ {
			if x := s.NumberArg(i); beats(x, best) {
				best = x
			}
		}
		s.Push(lua.Number(best))
	}
}

// log10 is exact at powers of ten, where Go's falls just short and a script's floor would be off by one.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); lua.Pow(10, whole) == x {
		return whole
	}
	return y
}

func frexp(s *lua.State) {
	fraction, exponent := math.Frexp(s.NumberArg(1))
	s.Push(lua.Number(fraction), lua.Int(exponent))
}

func modf(s *lua.State) {
	whole, fraction := math.Modf(s.NumberArg(1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	s.Push(lua.Number(whole), lua.Number(fraction))
}

// rand48 is POSIX's generator, so that a seed gives the numbers that it gives in Redis.
type rand48 uint64

// generator starts at random in every run, as scripts use it to make members unique.
func generator(s *lua.State) *rand48 { return lua.Local(s, rand48(rand.Uint64())) }

func (r *rand48) fraction() float64 {
	*r = (*r*0x5DEECE66D + 0xB) & (1<<48 - 1)
	return float64(*r>>17%math.MaxInt32) / math.MaxInt32
}

func random(s *lua.State) {
	fraction, low, count := generator(s).fraction(), 1, s.ArgCount()
	switch count {
	case 0:
		s.Push(lua.Number(fraction))
		return
	case 1:
	case 2:
		low = s.IntArg(1)
	default:
		s.Errorf("wrong number of arguments")
	}
	high := s.IntArg(count)
	if high < low {
		s.ArgError(count, "interval is empty")
	}
	s.Push(lua.Number(math.Floor(fraction*float64(high-low+1)) + float64(low)))
}
