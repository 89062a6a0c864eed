package resp

import "math"

// ParseInt reads an integer as strictly as Redis does: decimal digits with an
// optional minus, and no space, plus sign, leading zero or "-0".
func ParseInt(text []byte) (n int64, ok bool) {
	const maxDigits = 19
	negative := len(text) > 0 && text[0] == '-'
	digits := text
	if negative {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > maxDigits || digits[0] == '0' && len(text) > 1 {
		return 0, false
	}
	var size uint64
	for _, c := range digits {
		c -= '0'
		if c > 9 {
			return 0, false
		}
		size = size*10 + uint64(c)
	}
	if negative {
		return -int64(size), size <= -math.MinInt64
	}
	return int64(size), size <= math.MaxInt64
}
