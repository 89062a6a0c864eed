package words

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
)

var splits = map[string][]string{
	"":                    nil,
	" \t\r\n\v\f":         nil,
	"SET  k\tv\r\n":       {"SET", "k", "v"},
	`"a b" 'c d'`:         {"a b", "c d"},
	`"" ''`:               {"", ""},
	`"\n\r\t\b\a\\\"\q"`:  {"\n\r\t\b\a\\\"q"},
	`"\x41\xfF\x00"`:      {"A\xff\x00"},
	`"\x4" "\xZZ" "\X41"`: {"x4", "xZZ", "X41"},
	`'\n\'\x41"'`:         {`\n'\x41"`},
	`a\n\ b`:              {`a\n\`, "b"},
	`key="a b" it's me'`:  {"key=a b", "its me"},
	"\va\vb\f \"c\"\vd":   {"a\vb\f", "c", "d"},
	"a\x00b \"":           {"a"},
	"caf\xe9\xa0 \u00a0#": {"caf\xe9\xa0", "\u00a0#"},
}

func TestSplit(t *testing.T) {
	for line, want := range splits {
		got, err := Split([]byte(line))
		if err != nil || !slices.EqualFunc(got, want, func(g []byte, w string) bool { return string(g) == w }) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestUnbalanced(t *testing.T) {
	for _, line := range []string{`"a`, `'a`, `it's`, `"a"b`, `'a'b`, `"a""b"`, `"a\"`, `"a\`, `'a\\'`, `"\x`, "\"a\x00\""} {
		if got, err := Split([]byte(line)); !errors.Is(err, ErrUnbalanced) {
			t.Errorf("Split(%q) = %q, %v; want ErrUnbalanced", line, got, err)
		}
	}
}

func TestWordsShareNoMemory(t *testing.T) {
	line := []byte("a b")
	got, err := Split(line)
	if err != nil {
		t.Fatal(err)
	}
	clear(line)
	got[0] = append(got[0], 'x')
	if string(got[0]) != "ax" || string(got[1]) != "b" {
		t.Errorf("got %q, want ax and b", got)
	}
}

// FuzzSplit checks that plain lines split at blanks, and that any words survive
// being quoted and split again.
func FuzzSplit(f *testing.F) {
	for line := range splits {
		f.Add([]byte(line))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		got, _ := Split(line)
		if !bytes.ContainsAny(line, "\"'\x00\v\f") {
			want := bytes.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' || r == '\r' || r == '\n' })
			if !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("Split(%q) = %q, want %q", line, got, want)
			}
		}
		want := slices.Concat(got, [][]byte{line})
		var quoted []byte
		for _, word := range want {
			quoted = append(quoted, ` "`...)
			for _, c := range word {
				quoted = fmt.Appendf(quoted, `\x%02x`, c)
			}
			quoted = append(quoted, '"')
		}
		if again, err := Split(quoted); err != nil || !slices.EqualFunc(again, want, bytes.Equal) {
			t.Errorf("Split(%q) = %q, %v; want %q", quoted, again, err, want)
		}
	})
}
