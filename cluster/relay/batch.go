package relay

import (
	"encoding/binary"
	"math"
	"time"

	"seep/internal/resp"
	"seep/internal/varint"
)

// Batch is what one client has for one node. All numbers are uvarints:
//
//	batch    its round if it has one, the ID and the count of its watch, then requests to the end
//	round    0 and 1, which no watch is; stream, number, answered, and doubt in milliseconds
//	request  in a round its number less answered; group, database, protocol, the number of commands, commands
//	command  the number of words, then each with its length
//	answer   for each request an outcome, a length and the reply
type Batch struct {
	// Watch names keys that the node watches from one batch to the next. A
	// batch without requests ends it.
	Watch    Watch
	Round    Round
	Requests []Request

	commands []resp.Request
	words    [][]byte
}

// Watch is the WATCH commands that an EXEC depends on. The zero value is none.
type Watch struct {
	ID    uint64
	Count uint64 // of those before this batch; a node that has seen fewer must fail the EXEC
}

// Request is one command, or a transaction from MULTI to EXEC.
type Request struct {
	Group, DB, Proto int
	Number           uint64         // in its stream; a queue sets it
	Commands         []resp.Request // the reply is that of the last
}

// Outcome says what became of a request.
type Outcome byte

// The outcomes. Only the first comes with a reply.
const (
	Done    Outcome = iota
	NotRun          // nor were the later requests of its group in the batch
	Unknown         // it ran on a leader that was then deposed
	outcomes
)

// roundMark stands in the place of a watch, to say that a round follows.
var roundMark = Watch{ID: 0, Count: 1}

func (r Round) appendTo(dst []byte) []byte {
	if r.Stream == 0 {
		return dst
	}
	dst = roundMark.appendTo(dst)
	for _, n := range [...]uint64{r.Stream, r.Number, r.Answered, uint64(r.Doubt.Milliseconds())} {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

func readRound(r *varint.Reader) Round {
	round := Round{Stream: r.Uint(), Number: r.Uint(), Answered: r.Uint()}
	round.Doubt = time.Duration(within(r, 0, math.MaxInt32)) * time.Millisecond
	if round.Stream == 0 {
		r.Fail()
	}
	return round
}

func (w Watch) appendTo(dst []byte) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, w.ID), w.Count)
}

func (e *Request) appendTo(dst []byte) []byte {
	for _, n := range [...]int{e.Group, e.DB, e.Proto, len(e.Commands)} {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	for _, command := range e.Commands {
		dst = binary.AppendUvarint(dst, uint64(len(command)))
		for _, word := range command {
			dst = varint.AppendBytes(dst, word)
		}
	}
	return dst
}

// AppendAnswer appends the answer to one request.
func AppendAnswer(dst []byte, outcome Outcome, reply []byte) []byte {
	return varint.AppendBytes(append(dst, byte(outcome)), reply)
}

// Parse reads a batch for a node with the given number of databases, and
// reports whether it is well formed. The words point into data.
func (b *Batch) Parse(data []byte, databases int) bool {
	b.Reset()
	r := varint.NewReader(data)
	b.Watch, b.Round = Watch{r.Uint(), r.Uint()}, Round{}
	if b.Watch == roundMark {
		b.Round = readRound(&r)
		b.Watch = Watch{r.Uint(), r.Uint()}
	}
	for r.Len() > 0 {
		var number uint64
		if b.Round.Stream != 0 {
			number = b.Round.Answered + r.Uint()
		}
		e := Request{Number: number, Group: within(&r, 0, MaxGroups-1), DB: within(&r, 0, databases-1), Proto: within(&r, 2, 3)}
		firstCommand := len(b.commands)
		for range within(&r, 1, r.Len()/2) {
			firstWord := len(b.words)
			for range within(&r, 1, r.Len()) {
				b.words = append(b.words, r.Bytes())
			}
			b.commands = append(b.commands, b.words[firstWord:])
		}
		e.Commands = b.commands[firstCommand:]
		b.Requests = append(b.Requests, e)
	}
	return !r.Failed()
}

// Reset drops the batch's references to its data.
func (b *Batch) Reset() {
	const keptWords = 1024
	if cap(b.words) > keptWords {
		*b = Batch{}
	}
	clear(b.words)
	clear(b.commands)
	clear(b.Requests)
	b.Requests, b.commands, b.words = b.Requests[:0], b.commands[:0], b.words[:0]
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
