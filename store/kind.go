package store

import (
	"seep/internal/errcode"
	"seep/store/collection"
)

// Kind is the type of a key's value. The numbers are part of the stored format.
type Kind uint8

// The kinds of value.
const (
	None Kind = iota // the key does not exist
	String
	Counter // an mCaptcha counter; its label makes it a captcha
	Challenge
	Leaky // the state of a rate limit, one kind for each algorithm
	Sliding
	Fixed
	GCRA
	List
	Set
	Hash
	SortedSet
	singleCounter // see single.go; outside this package they are Counter and Leaky
	singleLeaky
	kinds
)

var kindNames = [kinds]string{
	None:      "none",
	String:    "string",
	Counter:   "counter",
	Challenge: "challenge",
	Leaky:     "leaky",
	Sliding:   "sliding",
	Fixed:     "fixed",
	GCRA:      "gcra",
	List:      "list",
	Set:       "set",
	Hash:      "hash",
	SortedSet: "zset",
}

var shapes = [kinds]collection.Shape{
	List:      collection.List,
	Set:       collection.Set,
	Hash:      collection.Hash,
	SortedSet: collection.Sorted,
}

// shape returns the shape of a kind of collection, and 0 for other kinds.
func (k Kind) shape() collection.Shape { return shapes[k] }

// String returns the name that TYPE shows.
func (k Kind) String() string { return kindNames[k] }

// leaks reports whether values of this kind are a [pocket.Counter].
func (k Kind) leaks() bool { return k == Counter || k == Leaky }

// isWindow reports whether values of this kind are a limiter's state of constant size.
func (k Kind) isWindow() bool { return k == Sliding || k == Fixed || k == GCRA }

// ErrWrongType reports that a key holds another kind than was asked for.
var ErrWrongType = errcode.WrongType.New("Operation against a key holding the wrong kind of value")
