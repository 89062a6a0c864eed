package commands

import (
	"seep/internal/pace"
	"seep/internal/resp"
	"seep/store"
)

const (
	// fullBatch is how many bytes of replies gather before they are sent.
	fullBatch = 64 << 10
	// keptReplyBytes is the largest buffer of replies that outlasts its batch.
	keptReplyBytes = 2 * fullBatch
)

// batch is the replies that have not been sent, and what they wait for.
type batch struct {
	reply resp.Writer
	ends  []int // where each reply ends
	waits []wait
	away  int // bytes of requests whose replies the plain port has yet to fetch
}

// wait holds back a run of replies until a position is safe.
type wait struct {
	first, last int // indexes in ends
	store       *store.Store
	position    store.Position
}

// await holds back a run of replies.
func (b *batch) await(first, last int, s *store.Store, position store.Position) {
	if n := len(b.waits); n > 0 {
		if w := &b.waits[n-1]; w.store == s && w.last >= first-1 {
			w.last, w.position = last, max(w.position, position)
			return
		}
	}
	b.waits = append(b.waits, wait{first, last, s, position})
}

// touchBatch begins a batch unless one is under way.
func (s *Session) touchBatch() {
	if len(s.batch.ends) == 0 {
		s.beginBatch()
	}
}

// endReply marks the end of one request's reply.
func (b *batch) endReply() { b.ends = append(b.ends, len(b.reply.Buf)) }

// Pending returns the size of the replies that have gathered.
func (s *Session) Pending() int { return len(s.batch.reply.Buf) + s.batch.away }

// Full reports whether the replies should be sent before more requests run.
func (s *Session) Full() bool { return s.Pending() >= fullBatch }

// LimitReplies makes a reply of more than half of maxmemory-clients an error,
// before it has taken the memory that would cost the client its connection.
func (s *Session) LimitReplies(maxMemoryClients int64) {
	const least = 1 << 20 // well above the earlier replies of a batch, which count too
	if s.batch.reply.Max = 0; maxMemoryClients > 0 {
		s.batch.reply.Max = int(max(maxMemoryClients/2, least))
	}
}

// Refuse adds an error that no command caused, after which the connection ends.
func (s *Session) Refuse(reason error) {
	s.touchBatch()
	s.ledger.countError(reason)
	s.batch.reply.Error(reason)
	s.batch.endReply()
	s.closing = true
}

// Replies ends a batch. It waits until all that the replies tell of is safe,
// and returns them. They are good until the next call of Execute.
func (s *Session) Replies() []byte {
	b, l := &s.batch, &s.ledger
	l.shareTime(s.engine.Clock.Steady())
	s.postLines()
	replies := b.reply.Buf
	if failures := b.wait(); failures != nil {
		replies = s.replace(failures)
	}
	if s.plain != nil {
		replies = s.plain.replies(replies)
	}
	now := s.engine.Clock.Steady()
	l.bytesOut += len(replies)
	l.post(now-l.began, len(b.ends))
	s.publish(now, len(b.ends))
	s.endBatch()
	return replies
}

// wait waits until the replies are safe. It returns nil, or for each the reason why it is not.
func (b *batch) wait() (failures []error) {
	for _, w := range b.waits {
		if err := w.store.Wait(w.position); err != nil {
			if failures == nil {
				failures = make([]error, len(b.ends))
			}
			for i := w.first; i <= w.last; i++ {
				failures[i] = err
			}
		}
	}
	return failures
}

func (s *Session) endBatch() {
	b := &s.batch
	s.engine.Traffic.Fold(&s.hits)
	s.nowLasts, s.pacer = 0, pace.Pacer{}
	if cap(b.reply.Buf) > keptReplyBytes {
		b.reply.Buf = nil
	}
	clear(b.waits)
	b.reply.Buf, b.ends, b.waits = b.reply.Buf[:0], b.ends[:0], b.waits[:0]
}

// replace returns the replies, with an error in place of each that has one.
func (s *Session) replace(failures []error) []byte {
	var out resp.Writer
	b, start := &s.batch, 0
	for i, end := range b.ends {
		if failures[i] != nil {
			s.ledger.countError(failures[i])
			out.Error(failures[i])
		} else {
			out.Buf = append(out.Buf, b.reply.Buf[start:end]...)
		}
		start = end
	}
	return out.Buf
}
