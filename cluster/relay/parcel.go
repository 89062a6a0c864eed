package relay

import (
	"encoding/binary"

	"seep/internal/resp"
	"seep/internal/varint"
)

// Parcel is what one client has for one node. All numbers are uvarints:
//
//	parcel   the ID and the count of its watch, then errands to the end
//	errand   group, database, protocol, the number of requests, requests
//	request  the number of words, then each with its length
//	answer   for each errand an outcome, a length and the reply
type Parcel struct {
	// Watch names keys that the node watches from one parcel to the next. A
	// parcel without errands ends it.
	Watch   Watch
	Errands []Errand

	requests []resp.Request
	words    [][]byte
}

// Watch is the WATCH commands that an EXEC depends on. The zero value is none.
type Watch struct {
	ID    uint64
	Count uint64 // of those before this parcel; a node that has seen fewer must fail the EXEC
}

// Errand is one request, or a transaction from MULTI to EXEC.
type Errand struct {
	Group, DB, Proto int
	Requests         []resp.Request // the reply is that of the last
}

// Outcome says what became of an errand.
type Outcome byte

// The outcomes. Only the first comes with a reply.
const (
	Done    Outcome = iota
	NotRun          // nor were the later errands of its group in the parcel
	Unknown         // it ran on a leader that was then deposed
	outcomes
)

func (w Watch) appendTo(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, w.ID), w.Count)
}

func (e *Errand) appendTo(dst []byte) []byte {
	for _, n := range [...]int{e.Group, e.DB, e.Proto, len(e.Requests)} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	for _, request := range e.Requests {
		dst = binary.AppendUvarint(dst, uint64(len(request)))
		for _, word := range request {
			dst = varint.AppendBytes(dst, word)
		}
	}
	return dst
}

// AppendAnswer appends the answer to one errand.
func AppendAnswer(dst []byte, outcome Outcome, reply []byte) []byte {
	return varint.AppendBytes(append(dst, byte(outcome)), reply)
}

// Parse reads a parcel for a node with the given number of databases, and
// reports whether it is well formed. The words point into data.
func (p *Parcel) Parse(data []byte, databases int) bool {
	p.Reset()
	r := varint.NewReader(data)
	p.Watch = Watch{r.Uint(), r.Uint()}
	for r.Len() > 0 {
		e := Errand{Group: within(&r, 0, maxGroups-1), DB: within(&r, 0, databases-1), Proto: within(&r, 2, 3)}
		firstRequest := len(p.requests)
		for range within(&r, 1, r.Len()/2) {
			firstWord := len(p.words)
			for range within(&r, 1, r.Len()) {
				p.words = append(p.words, r.Bytes())
			}
			p.requests = append(p.requests, p.words[firstWord:])
		}
		e.Requests = p.requests[firstRequest:]
		p.Errands = append(p.Errands, e)
	}
	return !r.Failed()
}

// Reset drops the parcel's references to its data.
func (p *Parcel) Reset() {
	const keptWords = 1024
	if cap(p.words) > keptWords {
		*p = Parcel{}
	}
	clear(p.words)
	clear(p.requests)
	clear(p.Errands)
	p.Errands, p.requests, p.words = p.Errands[:0], p.requests[:0], p.words[:0]
}

// within reads a number, and fails the reader unless that is in a range.
func within(r *varint.Reader, least, most int) int {
	n := r.Uint()
	if n < uint64(least) || n > uint64(most) {
		r.Fail()
		return 0
	}
	return int(n)
}

// readAnswer reads what AppendAnswer wrote. One that is missing or broken is Unknown.
func readAnswer(r *varint.Reader) (Outcome, []byte) {
	outcome, reply := Outcome(within(r, 0, int(outcomes)-1)), r.Bytes()
	if r.Failed() || outcome == Done && len(reply) == 0 {
		return Unknown, nil
	}
	return outcome, reply
}
