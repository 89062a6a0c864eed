package relay

import (
	"math/rand/v2"
	"sync"
	"time"
)

// StreamFormat is the first format that has streams.
const StreamFormat = 2

// Round places a batch in a stream of numbered requests. The zero value is in none.
type Round struct {
	Stream   uint64 // chosen at random, so that no other node, nor this one after a restart, has it
	Number   uint64 // rises each time that the stream's requests are sent
	Answered uint64 // the sender has the replies of all requests with a lower number
	// Doubt, unless 0, says that some of the requests may have run, and how long ago at most.
	Doubt time.Duration
}

// stream numbers the requests of one delivery after another.
type stream struct {
	id     uint64
	rounds uint64
	next   uint64 // the number of the next delivery's first request
}

// Streams lends streams to the queues of a node. Leaders keep something for
// each, so clients that come and go share them. The zero value is ready.
type Streams struct {
	mu   sync.Mutex
	idle []*stream
}

func (s *Streams) take() *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.idle) - 1
	if last < 0 {
		return &stream{id: rand.Uint64() | 1}
	}
	taken := s.idle[last]
	s.idle = s.idle[:last]
	return taken
}

func (s *Streams) put(done *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, done)
}
