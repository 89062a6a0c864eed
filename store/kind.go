package store

import "errors"

// Kind is the type of a key's value. The numbers are part of the stored format.
type Kind uint8

// The kinds of value.
const (
	None Kind = iota // the key does not exist
	String
	Counter // an mCaptcha counter; its label makes it a captcha
	Challenge
	kinds
)

var kindNames = [kinds]string{
	None:      "none",
	String:    "string",
	Counter:   "counter",
	Challenge: "challenge",
}

// String returns the name that TYPE shows.
func (k Kind) String() string { return kindNames[k] }

// leaks reports whether values of this kind are a [pocket.Counter].
func (k Kind) leaks() bool { return k == Counter }

// ErrWrongType reports that a key holds another kind than was asked for.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")
