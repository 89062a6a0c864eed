package config

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"strings"
	"time"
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

func integer(p *int, least, most int64) value {
	return value{
		syntax: "NUMBER",
		parse: func(s string) error {
			n, err := parseInt(s, least, most)
			*p = int(n)
			return err
		},
		format: func() string { return strconv.Itoa(*p) },
	}
}

func port(p *int) value {
	v := integer(p, 0, math.MaxUint16)
	v.syntax = "PORT"
	return v
}

func duration(p *time.Duration, unit time.Duration, syntax string) value {
	return value{
		syntax: syntax,
		parse: func(s string) error {
			n, err := parseInt(s, 0, math.MaxInt32)
			*p = time.Duration(n) * unit
			return err
		},
		format: func() string { return formatInt(int64(*p / unit)) },
	}
}

// threshold is a time in microseconds, or -1 for none.
func threshold(p *time.Duration) value {
	v := duration(p, time.Microsecond, "MICROSECONDS")
	v.parse = func(s string) error {
		n, err := parseInt(s, -1, math.MaxInt64/int64(time.Microsecond))
		*p = time.Duration(n) * time.Microsecond
		return err
	}
	return v
}

func size(p *int64, least int64) value {
	return value{
		syntax: "SIZE",
		parse: func(s string) error {
			n, ok := parseSize(s)
			if !ok {
				return errors.New("argument must be a memory value")
			}
			*p = n
			return checkRange(n, least, math.MaxInt64)
		},
		format: func() string { return formatInt(*p) },
	}
}

func sizeOrPercent(bytes, percent *int64) value {
	return value{
		syntax: "SIZE|PERCENT%",
		parse: func(s string) error {
			if n, ok := parseSize(s); ok {
				*bytes, *percent = n, 0
				return nil
			}
			digits, ok := strings.CutSuffix(s, "%")
			n, err := parseInt(digits, 0, math.MaxInt64)
			if !ok || err != nil {
				return errors.New("argument must be a memory or percent value")
			}
			if n > 100 {
				return errors.New("percentage argument must be less or equal to 100")
			}
			*bytes, *percent = 0, n
			return nil
		},
		format: func() string {
			if *percent > 0 {
				return formatInt(*percent) + "%"
			}
			return formatInt(*bytes)
		},
	}
}

func permissions(p *fs.FileMode) value {
	return value{
		syntax: "OCTAL",
		parse: func(s string) error {
			n, err := strconv.ParseUint(s, 8, 9)
			if err != nil {
				return errors.New("argument must be an octal number between 0 and 777")
			}
			*p = fs.FileMode(n)
			return nil
		},
		format: func() string { return strconv.FormatUint(uint64(*p), 8) },
	}
}
