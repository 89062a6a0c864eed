package commands

import (
	"errors"
	"math/rand/v2"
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
		if got := matchGlob(pattern, name); got != tryEveryWay(pattern, name) {
			t.Fatalf("%q matches %q: %v", pattern, name, got)
		}
	}
}

func TestASlowGlobCanBeEnded(t *testing.T) {
	errEnough, name := errors.New("enough"), strings.Repeat("a", 100_000)
	for _, part := range []string{"a", "?", "[a]", `\a`} {
		steps := 0
		g := glob{[]byte("*" + strings.Repeat(part, 50_000) + "b*"), func(n int) error {
			if steps += n; steps > 1e6 {
				return errEnough
			}
			return nil
		}}
		if _, err := g.match(name); !errors.Is(err, errEnough) || steps > 2e6 {
			t.Errorf("a pattern of %s ended after %d steps with %v", part, steps, err)
		}
	}
}
