package glob

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// tryEveryWay is a glob's definition.
func tryEveryWay(pattern []byte, name string) bool {
	switch {
	case len(pattern) == 0:
		return name == ""
	case pattern[0] == '*':
		return tryEveryWay(pattern[1:], name) || name != "" && tryEveryWay(pattern, name[1:])
	case name == "":
		return false
	}
	size, ok := matchByte(pattern, name[0])
	return ok && tryEveryWay(pattern[size:], name[1:])
}

func TestGlobAgreesWithItsDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(letters string) []byte {
		b := make([]byte, random.IntN(9))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return b
	}
	for range 300_000 {
		pattern, name := text(`aaaabbb****??[]^-\`), string(text("aaaabbb*"))
		if got := Match(pattern, name); got != tryEveryWay(pattern, name) {
			t.Fatalf("%q matches %q: %v", pattern, name, got)
		}
	}
}

func TestASlowGlobCanBeEnded(t *testing.T) {
	errEnough, name := errors.New("enough"), strings.Repeat("a", 100_000)
	for _, part := range []string{"a", "?", "[a]", `\a`} {
		steps := 0
		g := Pattern{[]byte("*" + strings.Repeat(part, 50_000) + "b*"), func(n int) error {
			if steps += n; steps > 1e6 {
				return errEnough
			}
			return nil
		}}
		if _, err := g.Match(name); !errors.Is(err, errEnough) || steps > 2e6 {
			t.Errorf("a pattern of %s ended after %d steps with %v", part, steps, err)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"*", "", true}, {"", "", true}, {"", "a", false}, {"h?llo", "hello", true}, {"h?llo", "hllo", false},
		{"h[ae]llo", "hallo", true}, {"h[^e]llo", "hello", false}, {"[c-a]", "b", true}, {"[a-c]", "d", false},
		{`\*`, "*", true}, {`\*`, "a", false}, {`[\]]`, "]", true}, {"[a", "a", true}, {`a\`, `a\`, true},
		{strings.Repeat("a*", 100) + "b", strings.Repeat("a", 1000), false},
	} {
		if got := Match([]byte(c.pattern), c.name); got != c.want {
			t.Errorf("%.20q matches %.20q: %v", c.pattern, c.name, got)
		}
	}
}

func FuzzGlobAgreesWithARegexp(f *testing.F) {
	f.Add("a*b?c*", "axxbbyc")
	f.Add(`[^a-\]*`, "b")
	simple := regexp.MustCompile(`^[a-z*?]{0,100}$`)
	f.Fuzz(func(t *testing.T, pattern, name string) {
		got := Match([]byte(pattern), name)
		if simple.MatchString(pattern) && simple.MatchString(name) {
			re := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$")
			if got != re.MatchString(name) {
				t.Errorf("%q matches %q: %v", pattern, name, got)
			}
		}
	})
}
