package config

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value converts one field to and from text. Parse errors are in Redis's
// words, because CONFIG SET passes them on. A parser replaces a slice and never
// writes into it, because copies of Settings share their slices.
type value struct {
	syntax string // what to write, for --help and the manual
	list   bool   // takes several words, which parse gets joined by spaces
	parse  func(string) error
	format func() string
}

func text(p *string, syntax string) value {
	return value{
		syntax: syntax,
		parse:  func(s string) error { *p = s; return nil },
		format: func() string { return *p },
	}
}

// directory shows its path as an absolute one, which backup scripts expect of
// CONFIG GET dir.
func directory(p *string) value {
	return value{
		syntax: "PATH",
		parse: func(s string) error {
			if s == "" {
				return errors.New("argument must not be empty")
			}
			*p = s
			return nil
		},
		format: func() string { return absolute(*p) },
	}
}

// absolute leaves path as it is if the working directory has been removed.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// choice stores the element of values that stands at the place of its name.
func choice[T comparable](p *T, names []string, values []T) value {
	return value{
		syntax: strings.Join(names, "|"),
		parse: func(s string) error {
			i := slices.Index(names, strings.ToLower(s))
			if i < 0 {
				return errors.New("argument(s) must be one of the following: " + strings.Join(names, ", "))
			}
			*p = values[i]
			return nil
		},
		format: func() string {
			if i := slices.Index(values, *p); i >= 0 {
				return names[i]
			}
			return fmt.Sprint(*p)
		},
	}
}

func oneOf(p *string, names ...string) value {
	return choice(p, names, names)
}

// explained returns v with its parse errors rewritten by explain.
func (v value) explained(explain func(s string, err error) error) value {
	parse := v.parse
	v.parse = func(s string) error {
		if err := parse(s); err != nil {
			return explain(s, err)
		}
		return nil
	}
	return v
}

func yesNo(p *bool) value {
	return choice(p, []string{"yes", "no"}, []bool{true, false}).explained(func(string, error) error {
		return errors.New("argument must be 'yes' or 'no'")
	})
}

func logLevel(p *slog.Level) value {
	return choice(p,
		[]string{"debug", "verbose", "notice", "warning", "nothing"},
		[]slog.Level{slog.LevelDebug, slog.LevelDebug + 2, slog.LevelInfo, slog.LevelWarn, math.MaxInt32})
}

var redisPolicy = regexp.MustCompile(`^(?i)(allkeys|volatile)-(lfu|lrm|random|ttl)$`)

func evictionPolicy(p *string) value {
	return oneOf(p, "noeviction", "allkeys-lru", "volatile-lru").explained(func(s string, err error) error {
		if redisPolicy.MatchString(s) {
			return fmt.Errorf("%s is not supported; %w", s, err)
		}
		return err
	})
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

// address catches commas and comments. Whether the address exists is for the
// listener to find out.
var address = regexp.MustCompile(`^-?(\*|::\*|[\w:][\w:.%-]*)$`)

func addresses(p *[]string) value {
	return value{
		syntax: "ADDRESS ...",
		list:   true,
		parse: func(s string) error {
			*p = strings.Fields(s)
			for _, a := range *p {
				if !address.MatchString(a) {
					return errors.New("arguments must be IP addresses or host names, separated by spaces")
				}
			}
			return nil
		},
		format: func() string { return strings.Join(*p, " ") },
	}
}

func saveRules(p *[]SaveRule) value {
	return value{
		syntax: "SECONDS CHANGES ...",
		list:   true,
		parse: func(s string) error {
			*p = nil
			for pair := range slices.Chunk(strings.Fields(s), 2) {
				if len(pair) < 2 {
					return errSaveRules
				}
				seconds, err1 := parseInt(pair[0], 1, int64(math.MaxInt64/time.Second))
				changes, err2 := parseInt(pair[1], 0, math.MaxInt64)
				if err1 != nil || err2 != nil {
					return errSaveRules
				}
				*p = append(*p, SaveRule{After: time.Duration(seconds) * time.Second, Changes: uint64(changes)})
			}
			return nil
		},
		format: func() string {
			pairs := make([]string, len(*p))
			for i, rule := range *p {
				pairs[i] = fmt.Sprintf("%d %d", rule.After/time.Second, rule.Changes)
			}
			return strings.Join(pairs, " ")
		},
	}
}

var errSaveRules = errors.New("Invalid save parameters") //nolint:staticcheck // Redis's text.
