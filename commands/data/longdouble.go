package data

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"regexp"
)

// Redis adds decimal numbers as C long doubles, which is why 0.1 + 0.2 gives
// 0.3 there. These are the measures of that type on x86.
const (
	longDoubleBits        = 64
	longDoubleMaxExponent = 16384
	longDoubleMinExponent = -16444
	longDoubleMaxText     = 5 << 10
)

var (
	errNotFloat  = errors.New("value is not a valid float")
	errNotFinite = errors.New("increment would produce NaN or Infinity")

	// cFloat is what C's strtold reads, without NaN.
	cFloat = regexp.MustCompile(`(?i)^[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|` +
		`0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[+-]?\d+)?|(inf(?:inity)?))$`)
)

func parseLongDouble(text []byte) (*big.Float, bool) {
	if len(text) >= longDoubleMaxText {
		return nil, false
	}
	match := cFloat.FindSubmatch(text)
	if match == nil {
		return nil, false
	}
	if match[1] != nil {
		return new(big.Float).SetInf(text[0] == '-'), true
	}
	x, _, err := big.ParseFloat(string(text), 0, longDoubleBits, big.ToNearestEven)
	if err != nil || x.IsInf() {
		return nil, false
	}
	exponent := x.MantExp(nil)
	return x, longDoubleMinExponent <= exponent && exponent <= longDoubleMaxExponent
}

// longDoubleRange returns the lowest and the highest finite long double.
func longDoubleRange() [2]*big.Float {
	highest := new(big.Float).SetUint64(math.MaxUint64)
	highest.SetMantExp(highest, longDoubleMaxExponent-longDoubleBits)
	return [2]*big.Float{new(big.Float).Neg(highest), highest}
}

// addLongDoubles returns the sum as Redis stores it.
func addLongDoubles(a, b *big.Float) ([]byte, error) {
	if a.IsInf() || b.IsInf() {
		return nil, errNotFinite
	}
	sum := sumOfLongDoubles(a, b)
	if sum.IsInf() {
		return nil, errNotFinite
	}
	return formatLongDouble(sum), nil
}

// sumOfLongDoubles overflows to infinity. One of the two must be finite.
func sumOfLongDoubles(a, b *big.Float) *big.Float {
	sum := new(big.Float).SetPrec(longDoubleBits).Add(a, b)
	if sum.MantExp(nil) > longDoubleMaxExponent {
		return sum.SetInf(sum.Signbit())
	}
	return sum
}

// formatLongDouble writes a finite number with up to 17 decimals, and no exponent.
func formatLongDouble(x *big.Float) []byte {
	text := bytes.TrimSuffix(bytes.TrimRight(x.Append(nil, 'f', 17), "0"), []byte("."))
	if string(text) == "-0" {
		return text[1:]
	}
	return text
}
