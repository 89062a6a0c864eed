// Package resp reads requests and writes replies in the Redis protocol.
//
// The parser can face a network: it allocates only for bytes that have
// arrived, never for a declared length, and its time is linear in a request's
// size however the request is cut into reads.
package resp

import (
	"bytes"
	"math"
	"slices"

	"seep/internal/words"
)

const (
	// MaxArgs is the most arguments in one request.
	MaxArgs = 1 << 20
	// MaxLine is the longest inline command, in bytes.
	MaxLine = 64 << 10

	// What a client may send before it has authenticated.
	unauthenticatedArgs = 10
	unauthenticatedBulk = 16 << 10

	// keptArgs is the most arguments that a parser keeps room for.
	keptArgs = 1024
)

// ProtocolError is a broken or oversized request. Nothing after it can be read.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// Parser splits a stream into requests. Its limits may change between them.
type Parser struct {
	MaxBulk         int64 // the longest argument
	Unauthenticated bool  // the client has yet to authenticate, and gets small limits

	args     [][]byte // of all the requests
	requests []Request

	// Progress through a request that has not all arrived.
	next    int   // where the next header starts
	missing int   // arguments from there on
	scanned int   // no line ends between next and here
	wanted  int64 // where the last argument that was cut short ends
}

// Request is a command's name and its arguments.
type Request = [][]byte

// RequestOf returns the request of some words.
func RequestOf(words ...string) Request {
	request := make(Request, len(words))
	for i, word := range words {
		request[i] = []byte(word)
	}
	return request
}

// Parse reads up to a window of requests from the start of buf, and returns them and
// their size. A size of 0 asks for another call with the same bytes and more.
// An empty request has a size and is left out. The requests point into buf,
// and last until the next call.
func (p *Parser) Parse(buf []byte) (requests []Request, size int, err error) {
	if cap(p.args) > keptArgs {
		p.args = nil
	}
	p.args, p.requests = p.args[:0], p.requests[:0]
	if p.Unauthenticated { // its limits may change with any request
		size, err = p.request(buf)
		return p.requests, size, err
	}
	for len(p.requests) < window {
		n := 0
		if p.next == 0 && p.scanned == 0 {
			n = p.wholeRequests(buf[size:])
		}
		if n == 0 {
			n, err = p.request(buf[size:])
		}
		if n == 0 {
			break
		}
		size += n
	}
	if size > 0 && err != nil {
		p.next, p.scanned = 0, 0 // the next call comes upon the error again
		err = nil
	}
	return p.requests, size, err
}

// request reads one request of any form, and returns its size. It remembers how
// far it came in one that has not all arrived.
func (p *Parser) request(buf []byte) (size int, err error) {
	switch {
	case len(buf) == 0:
		return 0, nil
	case buf[0] != '*':
		return p.inline(buf)
	case p.next > 0:
		// The buffer may have moved since the first arguments were seen, so
		// find the end first, and then take them all in one more pass.
		if size, err := p.array(buf, false); size == 0 {
			return 0, err
		}
	}
	first := len(p.args)
	if size, err = p.array(buf, true); size > 0 {
		p.add(slices.Clip(p.args[first:]))
	}
	return size, err
}

func (p *Parser) add(request Request) {
	if len(request) > 0 {
		p.requests = append(p.requests, request)
	}
}

// Wanted returns a size that the unfinished request claims to reach. It is a
// reason to allocate less, never more.
func (p *Parser) Wanted() int64 { return p.wanted }

// Release drops the parser's references to the buffer that it last read.
func (p *Parser) Release() { p.args, p.requests = nil, nil }

func (p *Parser) array(buf []byte, collect bool) (size int, err error) {
	if p.next == 0 {
		n, end, err := p.header(buf, "mbulk")
		switch {
		case end == 0:
			return 0, err
		case n == malformed || n > MaxArgs:
			return 0, ProtocolError("invalid multibulk length")
		case n > unauthenticatedArgs && p.Unauthenticated:
			return 0, ProtocolError("unauthenticated multibulk length")
		}
		p.next, p.missing = end, int(n)
	}
	for ; p.missing > 0; p.missing-- {
		n, start, err := p.header(buf, "bulk")
		switch {
		case start == 0:
			return 0, err
		case buf[p.next] != '$':
			return 0, ProtocolError("expected '$', got '" + string(buf[p.next:][:1]) + "'")
		case n < 0 || n > p.MaxBulk:
			return 0, ProtocolError("invalid bulk length")
		case n > unauthenticatedBulk && p.Unauthenticated:
			return 0, ProtocolError("unauthenticated bulk length")
		case n > int64(len(buf)-start-2):
			p.wanted = int64(start) + min(n, math.MaxInt64/2) + 2
			return 0, nil
		}
		end := start + int(n)
		if buf[end] != '\r' || buf[end+1] != '\n' {
			return 0, ProtocolError("bulk string is longer than its declared length")
		}
		if collect {
			p.args = append(p.args, buf[start:end:end])
		}
		p.next = end + 2
	}
	size = p.next
	p.next, p.scanned = 0, 0
	return size, nil
}

// malformed stands for a header that holds no number.
const malformed = math.MinInt64

// header reads the line at p.next: a type byte and a number. It returns the
// number and where the line ends, or 0 if it has not all arrived.
func (p *Parser) header(buf []byte, kind string) (n int64, end int, err error) {
	cr, tooLong := p.find(buf, '\r')
	if tooLong {
		return 0, 0, ProtocolError("too big " + kind + " count string")
	}
	if cr < 0 || cr+1 == len(buf) {
		return 0, 0, nil
	}
	n, ok := ParseInt(buf[min(p.next+1, cr):cr])
	if !ok || buf[cr+1] != '\n' {
		n = malformed
	}
	return n, cr + 2, nil
}

func (p *Parser) inline(buf []byte) (size int, err error) {
	lf, tooLong := p.find(buf, '\n')
	if tooLong {
		return 0, ProtocolError("too big inline request")
	}
	if lf < 0 {
		return 0, nil
	}
	p.scanned = 0
	args, err := words.Split(bytes.TrimSuffix(buf[:lf], []byte("\r")))
	if err != nil {
		return 0, ProtocolError("unbalanced quotes in request")
	}
	p.add(args)
	return lf + 1, nil
}

// find returns the index of the byte that ends the line at p.next, or -1.
func (p *Parser) find(buf []byte, terminator byte) (index int, tooLong bool) {
	from, to := max(p.next, p.scanned), min(len(buf), p.next+MaxLine+1)
	if i := bytes.IndexByte(buf[from:to], terminator); i >= 0 {
		return from + i, false
	}
	p.scanned = to
	return -1, to-p.next > MaxLine
}
