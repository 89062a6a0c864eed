// Package glob matches names against Redis's patterns.
package glob

import (
	"bytes"
	"cmp"
	"strings"
)

// bytesPerStep is how many bytes can be compared or searched in one step of work.
const bytesPerStep = 16

// Pattern is a pattern in Redis's style: * and ?, classes such as [^a-c], and a
// backslash to quote. A match can take the product of the lengths of the pattern
// and the name, so it accounts for its work.
type Pattern struct {
	Text []byte
	Work func(steps int) error // an error ends the match
}

// Match reports whether name matches a pattern, however long that takes.
func Match(pattern []byte, name string) bool {
	ok, _ := Pattern{pattern, func(int) error { return nil }}.Match(name)
	return ok
}

// Match reports whether name matches. The stars cut the pattern into parts, and
// each part takes the first place where it fits.
func (g Pattern) Match(name string) (bool, error) {
	pattern := g.Text
	p, n, ok := matchPart(pattern, name)
	err := g.Work(1 + p)
	for ok && err == nil && p < len(pattern) {
		pattern, name = pattern[p+1:], name[n:]
		p, n, ok, err = g.findPart(pattern, name)
	}
	return ok && n == len(name), cmp.Or(err, g.Work(len(name)/bytesPerStep))
}

// findPart is matchPart at the first place in name where the part fits. The last
// part of a pattern fits only at the end.
func (g Pattern) findPart(pattern []byte, name string) (p, n int, ok bool, err error) {
	literal := pattern[:min(len(pattern), len(name))]
	if end := bytes.IndexAny(literal, `*?[\`); end >= 0 {
		literal = literal[:end]
	}
	err = g.Work(len(literal))
	for start := 0; start+len(literal) <= len(name) && err == nil; start++ {
		if len(literal) > 0 && name[start] != literal[0] {
			skip := strings.IndexByte(name[start:], literal[0])
			if skip < 0 {
				break
			}
			start += skip - 1
			continue
		}
		after := start + len(literal)
		if name[start:after] != string(literal) {
			err = g.Work(1 + len(literal)/bytesPerStep)
			continue
		}
		p, n, ok = matchPart(pattern[len(literal):], name[after:])
		err = g.Work(1 + len(literal)/bytesPerStep + p)
		p, n = len(literal)+p, after+n
		switch {
		case n == len(name), ok && p < len(pattern):
			return p, n, ok, err
		case ok:
			start += len(name) - n - 1 // the next try ends where the name does
		}
	}
	return 0, 0, false, err
}

// matchPart matches a pattern, up to its first star, against the start of name.
// It returns how far it came in each.
func matchPart(pattern []byte, name string) (p, n int, ok bool) {
	for ; p < len(pattern) && pattern[p] != '*'; n++ {
		if n == len(name) {
			return p, n, false
		}
		size, ok := matchByte(pattern[p:], name[n])
		p += size
		if !ok {
			return p, n, false
		}
	}
	return p, n, true
}

// matchByte matches c against the first element of a pattern, and returns the size of that.
func matchByte(pattern []byte, c byte) (size int, ok bool) {
	switch {
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchClass(pattern, c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == c
	default:
		return 1, pattern[0] == c
	}
}

func matchClass(pattern []byte, c byte) (size int, ok bool) {
	i, negated := 1, len(pattern) > 1 && pattern[1] == '^'
	if negated {
		i++
	}
	for i < len(pattern) && pattern[i] != ']' {
		switch rest := pattern[i:]; {
		case rest[0] == '\\' && len(rest) > 1:
			ok, i = ok || rest[1] == c, i+2
		case len(rest) > 2 && rest[1] == '-':
			ok, i = ok || min(rest[0], rest[2]) <= c && c <= max(rest[0], rest[2]), i+3
		default:
			ok, i = ok || rest[0] == c, i+1
		}
	}
	return min(i+1, len(pattern)), ok != negated
}
