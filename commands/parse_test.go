package commands

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMatchGlob(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"*", "", true}, {"", "", true}, {"", "a", false}, {"h?llo", "hello", true}, {"h?llo", "hllo", false},
		{"h[ae]llo", "hallo", true}, {"h[^e]llo", "hello", false}, {"[c-a]", "b", true}, {"[a-c]", "d", false},
		{`\*`, "*", true}, {`\*`, "a", false}, {`[\]]`, "]", true}, {"[a", "a", true}, {`a\`, `a\`, true},
		{strings.Repeat("a*", 100) + "b", strings.Repeat("a", 1000), false},
	} {
		if got := matchGlob([]byte(c.pattern), c.name); got != c.want {
			t.Errorf("%.20q matches %.20q: %v", c.pattern, c.name, got)
		}
	}
}

func FuzzGlobAgreesWithARegexp(f *testing.F) {
	f.Add("a*b?c*", "axxbbyc")
	f.Add(`[^a-\]*`, "b")
	simple := regexp.MustCompile(`^[a-z*?]{0,100}$`)
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := matchGlob([]byte(pattern), name)
		if simple.MatchString(pattern) && simple.MatchString(name) {
			re := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
			if got != re.MatchString(name) {
				t.Errorf("%q matches %q: %v", pattern, name, got)
			}
		}
	})
}

func FuzzPeriodAgreesWithParseFloat(f *testing.F) {
	for _, text := range []string{"30", "0.001", ".5", "5.", "1.5000", "315619200", "315619200.001", "0", "-1", "1e3", "1.0005", ".", "99999999999999999999"} {
		f.Add(text)
	}
	form := regexp.MustCompile(`^\d*(\.\d{0,3}0*)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		seconds, err := strconv.ParseFloat(text, 64)
		valid := err == nil && form.MatchString(text) && seconds > 0 && seconds <= maxPeriod.Seconds()
		got, err := parsePeriod([]byte(text), "the period")
		if valid != (err == nil) || valid && got != time.Duration(math.Round(seconds*1000))*time.Millisecond {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	})
}

func FuzzLongDoubleSumsCanBeReadBack(f *testing.F) {
	f.Add("0.1", "0x1.8p1")
	f.Add("1e4932", "-1e-4950")
	f.Add("1e99999999999", "inf")
	f.Fuzz(func(t *testing.T, a, b string) {
		x, ok := parseLongDouble([]byte(a))
		y, ok2 := parseLongDouble([]byte(b))
		if !ok || !ok2 {
			return
		}
		if sum, err := addLongDoubles(x, y); err == nil {
			if _, ok := parseLongDouble(sum); !ok {
				t.Errorf("%s + %s gives %s", a, b, sum)
			}
		}
	})
}
