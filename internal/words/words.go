// Package words splits a line by the quoting rules that Redis applies to
// inline commands and to redis.conf.
//
// Words are separated by white space. Between double quotes, \n, \r, \t, \b,
// \a and \xHH stand for bytes, and a backslash before anything else stands for
// that character. Between single quotes only \' is special. A quote may open
// in the middle of a word, but must close at its end.
package words

import (
	"bytes"
	"encoding/hex"
	"errors"
)

// ErrUnbalanced reports a quote that is never closed, or that is closed in the
// middle of a word.
var ErrUnbalanced = errors.New("unbalanced quotes")

// Split returns the words of line, which share no memory with it. As in Redis,
// a NUL byte ends the line. The only error is ErrUnbalanced.
func Split(line []byte) ([][]byte, error) {
	line, _, _ = bytes.Cut(line, []byte{0})
	var words [][]byte
	buf := make([]byte, 0, len(line))
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return words, nil
		}
		word, rest, err := appendWord(buf, line)
		if err != nil {
			return nil, err
		}
		words = append(words, word[:len(word):len(word)])
		buf, line = word[len(word):], rest
	}
}

// appendWord appends the word that line starts with to dst.
func appendWord(dst, line []byte) (word, rest []byte, err error) {
	for i, c := range line {
		switch c {
		case ' ', '\t', '\r', '\n': // Redis skips \v and \f before a word, but keeps them inside one.
			return dst, line[i:], nil
		case '"', '\'':
			return appendQuoted(dst, line[i+1:], c)
		}
		dst = append(dst, c)
	}
	return dst, nil, nil
}

// appendQuoted appends the text before the closing quote to dst.
func appendQuoted(dst, line []byte, quote byte) (word, rest []byte, err error) {
	for len(line) > 0 {
		c, n := line[0], 1
		switch {
		case c == quote:
			if len(line) > 1 && !isSpace(line[1]) {
				return nil, nil, ErrUnbalanced
			}
			return dst, line[1:], nil
		case c == '\\' && len(line) > 1 && (quote == '"' || line[1] == '\''):
			c, n = unescape(line)
		}
		dst, line = append(dst, c), line[n:]
	}
	return nil, nil, ErrUnbalanced
}

// unescape decodes the escape that s starts with and returns its length.
func unescape(s []byte) (c byte, n int) {
	switch s[1] {
	case 'n':
		return '\n', 2
	case 'r':
		return '\r', 2
	case 't':
		return '\t', 2
	case 'b':
		return '\b', 2
	case 'a':
		return '\a', 2
	case 'x':
		var b [1]byte
		if n, _ := hex.Decode(b[:], s[2:min(4, len(s))]); n == 1 {
			return b[0], 4
		}
	}
	return s[1], 2
}

func isSpace(c byte) bool {
	return c == ' ' || '\t' <= c && c <= '\r'
}
