package resp

import (
	"bytes"
	"strings"

	"seep/internal/errcode"
)

// Reply is what remains to be read of a reply that a [Writer] made. Once it
// turns out to be something else than was asked for, it is nil and gives zeros.
type Reply []byte

// Is reports whether the next value has the given type byte.
func (r Reply) Is(kind byte) bool { return len(r) > 0 && r[0] == kind }

// Err returns the error that the next value is, or nil.
func (r Reply) Err() error {
	if !r.Is('-') {
		return nil
	}
	text, _, _ := bytes.Cut(r[1:], []byte("\r\n"))
	return ParseError(string(text))
}

// ParseError is the inverse of [ErrorText].
func ParseError(text string) error {
	word, rest, found := strings.Cut(text, " ")
	for code := range errcode.Other {
		if found && word == code.String() {
			return code.New(rest)
		}
	}
	return errcode.Other.New(text)
}

// Int reads an integer.
func (r *Reply) Int() int64 { return r.header(':') }

// Array reads the length of an array, whose elements follow.
func (r *Reply) Array() int { return r.length('*') }

// Bulk reads a binary string.
func (r *Reply) Bulk() []byte { return r.text('$') }

func (r *Reply) text(kind byte) []byte {
	n := r.length(kind)
	text := (*r)[:n]
	rest, ok := bytes.CutPrefix((*r)[n:], []byte("\r\n"))
	if !ok {
		*r = nil
		return nil
	}
	*r = rest
	return text
}

// Next reads one whole value of any type, and returns it as it was written.
func (r *Reply) Next() Reply {
	whole := *r
	for values := 1; values > 0 && *r != nil; values-- {
		switch {
		case r.Is('*'), r.Is('~'), r.Is('>'):
			values += r.skipHeader()
		case r.Is('%'):
			values += 2 * r.skipHeader()
		case r.Is('$') && !bytes.HasPrefix(*r, []byte("$-")), r.Is('='):
			r.text((*r)[0])
		default:
			r.skipHeader()
		}
	}
	if *r == nil {
		return nil
	}
	return whole[:len(whole)-len(*r)]
}

// skipHeader reads a line, and returns the length in it, or 0 if it has none that the rest has room for.
func (r *Reply) skipHeader() int {
	line, rest, _ := bytes.Cut(*r, []byte("\r\n"))
	*r = rest
	if n, ok := ParseInt(line[min(len(line), 1):]); ok && n > 0 && n <= int64(len(rest)) {
		return int(n)
	}
	return 0
}

// length reads a header whose number the rest has room for.
func (r *Reply) length(kind byte) int {
	n := r.header(kind)
	if n < 0 || n > int64(len(*r)) {
		*r = nil
		return 0
	}
	return int(n)
}

func (r *Reply) header(kind byte) int64 {
	if line, rest, whole := bytes.Cut(*r, []byte("\r\n")); whole && Reply(line).Is(kind) {
		if n, ok := ParseInt(line[1:]); ok {
			*r = rest
			return n
		}
	}
	*r = nil
	return 0
}
