package commands

import (
	"bytes"
	"errors"

	"seep/resp"
)

// An error that a handler returns is the reply, so its text starts with a code.
var (
	errSyntax     = errors.New("ERR syntax error")
	errNotInteger = errors.New("ERR value is not an integer or out of range")
	errNoSuchKey  = errors.New("ERR no such key")
)

func parseInt(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

// wordBuffer has room for the name of any command or option.
type wordBuffer [32]byte

// lower returns the word with its ASCII letters in lower case, or nothing if
// it is too long to be a name.
func (buf *wordBuffer) lower(word []byte) []byte {
	if len(word) > len(buf) {
		return nil
	}
	for i, c := range word {
		buf[i] = toLower(c)
	}
	return buf[:len(word)]
}

// is reports whether arg is the given lower-case word, in any letter case.
func is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if toLower(c) != word[i] {
			return false
		}
	}
	return true
}

func toLower(c byte) byte {
	if c-'A' <= 'Z'-'A' {
		return c + 'a' - 'A'
	}
	return c
}

// maxQuoted is the most of a client's argument that an error repeats.
const maxQuoted = 128

// quoted returns as much of an argument as an error may repeat.
func quoted(arg []byte, most int) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), most)], []byte{0})
	return arg
}
