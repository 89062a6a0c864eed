package store

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"seep/internal/errcode"
	"seep/internal/varint"
)

// Receipts make forwarded writes exactly once. A write's reply is committed in
// the same record as its effects, so whichever node leads next can answer a
// request that is sent again instead of running it twice.
//
// They are no keys: they belong to no shard, and do not count in [Memory]. Each
// replica forgets them by its own steady clock, which no step of a wall clock
// can hurry, and knows how recent the newest is that it has forgotten.

const (
	// MaxReceiptBytes bounds the receipts of a store. Past it, the oldest are forgotten.
	MaxReceiptBytes = 16 << 20
	// receiptLife is how long the receipts of a stream outlast its latest write.
	receiptLife = 2 * time.Minute
	// streamBytes is what a stream takes besides its replies.
	streamBytes = 128
)

// ErrOvertaken refuses a write whose sender has given up on it, and sent it again or moved on.
var ErrOvertaken = errcode.TryAgain.New("a later round of forwarded requests has come first; nothing was changed")

// Receipt is what a transaction records for the node that forwarded it.
type Receipt struct {
	Stream   uint64 // of requests; never 0
	Round    uint64 // of sending; from now on the stream's earlier rounds may not write
	Answered uint64 // the sender has the replies of all requests with a lower number
	Replies  Replies
}

// Replies is the replies to some requests, by rising number. Each is the
// number, and the reply with its length.
type Replies []byte

// Add returns the replies with one more.
func (r Replies) Add(number uint64, reply []byte) Replies {
	return varint.AppendBytes(binary.AppendUvarint(r, number), reply)
}

// All yields the numbers and the replies, as far as they are well formed.
func (r Replies) All() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for in := varint.NewReader(r); in.Len() > 0; {
			if number, reply := in.Uint(), in.Bytes(); in.Failed() || !yield(number, reply) {
				return
			}
		}
	}
}

// receipts is those of one store. It is safe for concurrent use.
type receipts struct {
	mu        sync.Mutex
	streams   map[uint64]*stream
	bytes     int
	forgotten time.Time // the latest write of any stream that is gone
	swept     time.Time
}

// stream is the sum of the receipts of one.
type stream struct {
	Receipt
	next    uint64 // no reply has this number or a higher one
	written time.Time
}

// Attach has the running transaction commit a receipt, unless it fails.
func (tx *Tx) Attach(r *Receipt) { tx.receipt = r }

// commitReceipt hands the journal the effects with the receipt among them. The
// lock keeps a round that has been overtaken from slipping in behind its successor.
func (tx *Tx) commitReceipt() (Position, error) {
	r, all := tx.receipt, tx.store.receipts
	tx.effects = appendReceipt(tx.effects, r)
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.streams[r.Stream]; s != nil && s.Round > r.Round {
		return 0, ErrOvertaken
	}
	position, err := tx.store.journal.Commit(tx.now.Now, tx.effects)
	if err == nil {
		all.add(r)
	}
	return position, err
}

// appendReceipt encodes the effect of a receipt. It goes with shard 0 and has no key:
// x is the stream, y the round, and the data is Answered as a uvarint and then the replies.
// Only a snapshot has stream 0, whose y is the milliseconds since receipts.forgotten.
func appendReceipt(dst []byte, r *Receipt) []byte {
	var answered [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(answered[:], r.Answered)
	dst = append(dst, byte(opReceipt), 0, 0, 0)
	dst = binary.AppendVarint(dst, int64(r.Stream))
	dst = binary.AppendVarint(dst, int64(r.Round))
	dst = binary.AppendUvarint(dst, uint64(size+len(r.Replies)))
	return append(append(dst, answered[:size]...), r.Replies...)
}

// replay applies the effect of a receipt, and reports whether it is well formed.
func (all *receipts) replay(c *change) bool {
	answered, size := binary.Uvarint(c.data)
	if size <= 0 {
		return false
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if c.x == 0 {
		all.forget(time.Now().Add(-time.Duration(min(c.y, receiptLife.Milliseconds())) * time.Millisecond))
	} else {
		all.add(&Receipt{Stream: uint64(c.x), Round: uint64(c.y), Answered: answered, Replies: c.data[size:]})
	}
	return true
}

// add takes in a receipt, with mu held. To add one again changes nothing, so a
// snapshot may hold some that are replayed after it.
func (all *receipts) add(r *Receipt) {
	s := all.streams[r.Stream]
	if s == nil {
		s = &stream{Receipt: Receipt{Stream: r.Stream}}
		all.streams[r.Stream] = s
		all.bytes += streamBytes
	}
	all.bytes -= cap(s.Replies)
	s.merge(r)
	all.bytes += cap(s.Replies)
	s.written = time.Now()
	if all.bytes > MaxReceiptBytes || s.written.Sub(all.swept) > receiptLife/4 {
		all.sweep(s.written)
	}
}

func (s *stream) merge(r *Receipt) {
	const keptBytes = 1 << 10
	s.Round = max(s.Round, r.Round)
	if r.Answered > s.Answered {
		s.Answered = r.Answered
		kept := s.Replies[:0] // each moves toward the start
		for number, reply := range s.Replies.All() {
			if number >= s.Answered {
				kept = kept.Add(number, reply)
			}
		}
		if s.Replies = kept; cap(kept) > keptBytes {
			s.Replies = append(Replies(nil), kept...)
		}
	}
	for number, reply := range r.Replies.All() {
		if number >= max(s.next, s.Answered) {
			s.Replies, s.next = s.Replies.Add(number, reply), number+1
		}
	}
}

// sweep forgets the streams that are too old and, if they take too much memory, the oldest of the rest.
func (all *receipts) sweep(now time.Time) {
	all.swept = now
	enough := MaxReceiptBytes
	if all.bytes > enough {
		enough -= enough / 4
	}
	oldestFirst := func(a, b *stream) int { return a.written.Compare(b.written) }
	for _, s := range slices.SortedFunc(maps.Values(all.streams), oldestFirst) {
		if all.bytes <= enough && now.Sub(s.written) < receiptLife {
			return
		}
		delete(all.streams, s.Stream)
		all.bytes -= streamBytes + cap(s.Replies)
		all.forget(s.written)
	}
}

func (all *receipts) forget(written time.Time) {
	if written.After(all.forgotten) {
		all.forgotten = written
	}
}

// appendAll appends the effects that rebuild the receipts.
func (all *receipts) appendAll(dst []byte) []byte {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !all.forgotten.IsZero() {
		dst = appendReceipt(dst, &Receipt{Round: uint64(time.Since(all.forgotten).Milliseconds())})
	}
	byID := func(a, b *stream) int { return cmp.Compare(a.Stream, b.Stream) }
	for _, s := range slices.SortedFunc(maps.Values(all.streams), byID) {
		dst = appendReceipt(dst, &s.Receipt)
	}
	return dst
}

// Receipts returns the replies that are recorded for a stream. Complete says that
// the store has forgotten nothing that was written within the given time, so a
// request of that age whose reply is missing has changed nothing.
func (s *Store) Receipts(id uint64, age time.Duration) (replies map[uint64][]byte, complete bool) {
	all := s.receipts
	all.mu.Lock()
	defer all.mu.Unlock()
	if stream := all.streams[id]; stream != nil {
		replies = maps.Collect(slices.Clone(stream.Replies).All())
	}
	return replies, all.forgotten.IsZero() || time.Since(all.forgotten) > age
}
