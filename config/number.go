package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// parseInt reads a decimal integer as Redis does: no plus sign, no leading zero.
func parseInt(s string, least, most int64) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil || formatInt(n) != s {
		return 0, errors.New("argument couldn't be parsed into an integer")
	}
	return n, checkRange(n, least, most)
}

func formatInt(n int64) string {
	return strconv.FormatInt(n, 10)
}

func checkRange(n, least, most int64) error {
	if n < least || n > most {
		return fmt.Errorf("argument must be between %d and %d inclusive", least, most)
	}
	return nil
}

var units = map[string]int64{
	"": 1, "b": 1,
	"k": 1e3, "kb": 1 << 10,
	"m": 1e6, "mb": 1 << 20,
	"g": 1e9, "gb": 1 << 30,
}

// parseSize reads a number of bytes with an optional unit. Unlike Redis, it
// refuses a missing number and an overflow, either of which could lift a cap.
func parseSize(s string) (bytes int64, ok bool) {
	suffix := strings.TrimLeft(s, "0123456789")
	n, err := strconv.ParseInt(s[:len(s)-len(suffix)], 10, 64)
	unit, ok := units[strings.ToLower(suffix)]
	if err != nil || !ok || n > math.MaxInt64/unit {
		return 0, false
	}
	return n * unit, true
}
