package words

import (
	"encoding/hex"
	"strings"
)

// Quote appends a word between double quotes, in printable ASCII that [Split] reads back.
func Quote(dst, word []byte) []byte {
	const special, letters = "\"\\\n\r\t\b\a", `"\nrtba`
	dst = append(dst, '"')
	for i, c := range word {
		if c >= ' ' && c <= '~' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if at := strings.IndexByte(special, c); at >= 0 {
			dst = append(dst, '\\', letters[at])
		} else {
			dst = hex.AppendEncode(append(dst, `\x`...), word[i:i+1])
		}
	}
	return append(dst, '"')
}
