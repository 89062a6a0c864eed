package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Spaces are the characters that C's isspace accepts.
const Spaces = " \t\n\v\f\r"

// AppendNumber appends f as tostring writes it, which is C's %.14g.
func AppendNumber(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		if math.Signbit(f) {
			dst = append(dst, '-')
		}
		if math.IsNaN(f) {
			return append(dst, "nan"...)
		}
		return append(dst, "inf"...)
	case f != 0 && math.Abs(f) < 1e14 && f == math.Trunc(f):
		return strconv.AppendInt(dst, int64(f), 10)
	}
	return strconv.AppendFloat(dst, f, 'g', 14, 64)
}

// ParseNumber reads s as tonumber does: whatever C's strtod reads whole, with
// spaces on either side.
func ParseNumber(s string) (float64, bool) {
	if f, ok := parseDigits(s); ok {
		return f, true
	}
	s, _, _ = strings.Cut(s, "\x00")
	s = strings.Trim(s, Spaces)
	if s == "" || strings.IndexByte(s, '_') >= 0 {
		return 0, false
	}
	unsigned, sign := s, 1.0
	switch s[0] {
	case '-':
		unsigned, sign = s[1:], -1
	case '+':
		unsigned = s[1:]
	}
	if strings.EqualFold(unsigned, "nan") {
		return math.Copysign(math.NaN(), sign), true
	}
	isHex := strings.HasPrefix(unsigned, "0x") || strings.HasPrefix(unsigned, "0X")
	if isHex && !strings.ContainsAny(s, "pP") {
		s += "p0" // Go insists on the exponent.
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// parseDigits is the quick path for what scripts mostly get: a short integer.
func parseDigits(s string) (float64, bool) {
	if s == "" || len(s) > 15 {
		return 0, false
	}
	var n int64
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, false
		}
		n = n*10 + int64(s[i]-'0')
	}
	return float64(n), true
}

// Truncate cuts f toward zero. Out of range it gives the least int64, as C does
// on x86, so that every platform answers alike.
func Truncate(f float64) int64 {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

// ToNumber returns v if it is a number, and its value if it is a numeral.
func (s *State) ToNumber(v Value) (float64, bool) {
	if str, ok := v.AsString(); ok {
		s.Work(len(str))
		return ParseNumber(str)
	}
	return v.AsNumber()
}
