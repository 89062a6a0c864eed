package words

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzSplitReadsWhatQuoteWrites(f *testing.F) {
	for _, word := range []string{"", "plain", "a b", "\"\\'\n\r\t\b\a", "\x00\x7f\xff", `\x41`} {
		f.Add([]byte(word))
	}
	f.Fuzz(func(t *testing.T, word []byte) {
		line := Quote(nil, word)
		got, err := Split(line)
		if err != nil || len(got) != 1 || !bytes.Equal(got[0], word) || slices.ContainsFunc(line, func(c byte) bool { return c < ' ' || c > '~' }) {
			t.Errorf("%q is quoted as %s, and read as %q, %v", word, line, got, err)
		}
	})
}
