package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
)

// A tape is a load's requests as they go on the wire, in batches of one size.
// It gives each caller a turn, in random order, and then starts again.
type tape struct {
	wire     []byte
	size     int // of a batch
	callers  int // in a batch
	requests int // in a batch
	at       int
}

// record makes a tape with so many callers to a batch.
func record(l *load, callers int) *tape {
	batches := (l.callers + callers - 1) / callers
	order := rand.Perm(l.callers)
	t := &tape{callers: callers, requests: callers * len(l.turn(0))}
	for i := range batches * callers {
		for _, c := range l.turn(order[i%l.callers]) {
			t.wire = c.appendRequest(t.wire, "")
		}
	}
	t.size = len(t.wire) / batches // names are all of one length
	return t
}

func (t *tape) next() []byte {
	batch := t.wire[t.at : t.at+t.size]
	t.at = (t.at + t.size) % len(t.wire)
	return batch
}

// A replyCounter counts the replies in a stream, however that is cut into reads.
// It knows those of a tape: integers, nulls, and strings that hold a count.
type replyCounter struct {
	column int
	header bool // this line only announces a string
}

func (r *replyCounter) count(stream []byte) (replies int, err error) {
	for i, b := range stream {
		switch {
		case b == '\n':
			if !r.header {
				replies++
			}
			*r = replyCounter{}
			continue
		case r.column == 0 && b == '-':
			text, _, _ := bytes.Cut(stream[i+1:], []byte("\r"))
			return replies, fmt.Errorf("the server replied %q", text)
		case r.column == 0:
			r.header = b == '$'
		case b == '-':
			r.header = false // a null
		}
		r.column++
	}
	return replies, nil
}
