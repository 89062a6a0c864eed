package commands

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"seep/internal/resp"
)

var (
	errSyntax     = errors.New("syntax error")
	errNotInteger = errors.New("value is not an integer or out of range")
	errNoSuchKey  = errors.New("no such key")
)

func parseInt(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

func parseAtLeast(least int64, arg []byte, what string) (int64, error) {
	return parseBetween(least, math.MaxInt64, arg, what)
}

// parseBetween reads an integer in a range. what names the argument in the error.
func parseBetween(least, most int64, arg []byte, what string) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok || n < least || n > most {
		return 0, fmt.Errorf("%s must be an integer from %d to %d, not '%s'", what, least, most, quoted(arg, maxQuoted))
	}
	return n, nil
}

// checkOption makes sure that the first of some options, which are pairs of a
// name and a value, has its value and does not come again.
func checkOption(options [][]byte) error {
	if len(options) < 2 {
		return fmt.Errorf("%s needs a value", bytes.ToUpper(options[0]))
	}
	for i := 2; i < len(options); i += 2 {
		if bytes.EqualFold(options[i], options[0]) {
			return fmt.Errorf("%s is given twice", bytes.ToUpper(options[0]))
		}
	}
	return nil
}

func errUnknownOption(name []byte, known string) error {
	return fmt.Errorf("unknown option '%s'; expected %s", quoted(name, maxQuoted), known)
}

// atMostFlushMode reports whether the arguments are ASYNC, SYNC or none. They
// make no difference: what is flushed is gone before the reply.
func atMostFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (is(args[0], "async") || is(args[0], "sync"))
}

// skipSpace drops what C's functions for reading numbers pass over.
func skipSpace(arg []byte) []byte { return bytes.TrimLeft(arg, " \t\n\v\f\r") }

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
