package proxy

import (
	"errors"
	"sync"

	"seep/cluster/relay"
	"seep/commands/exec"
	"seep/commands/session"
	"seep/internal/resp"
	"seep/store"
)

// Server runs the batches that one node forwards, which has authenticated their
// clients. It is safe for concurrent use.
type Server struct {
	proxy *Proxy
	idle  sync.Pool // of *remote

	mu      sync.Mutex
	watches map[uint64]*watch
}

// watch is the keys that this node watches for a client of another.
type watch struct {
	exec.Watch
	count uint64 // of the WATCH commands that this node has run
}

// NewServer returns a server for the batches of one node.
func (p *Proxy) NewServer() *Server {
	s := &Server{proxy: p, watches: make(map[uint64]*watch)}
	s.idle.New = func() any { return &remote{proxy: p, x: p.engine.NewExecutor(exec.Leading)} }
	return s
}

// Send implements relay.Peer for the server's own node.
func (s *Server) Send(batch []byte) func() ([]byte, bool) {
	return func() ([]byte, bool) { return s.Answer(batch), true }
}

// Answer runs a batch, and returns its answer once the replies in it are safe.
// A malformed one gets none.
func (s *Server) Answer(batch []byte) []byte {
	s.proxy.engine.Buffers.Add(int64(len(batch)))
	defer s.proxy.engine.Buffers.Add(-int64(len(batch)))
	r := s.idle.Get().(*remote)
	defer s.idle.Put(r)
	defer r.batch.Reset()
	switch {
	case !r.batch.Parse(batch, store.Databases):
		return nil
	case r.batch.Watch.ID != 0:
		return s.answerWatching(r)
	default:
		defer r.unwatched.Clear()
		return r.run(&r.unwatched)
	}
}

// answerWatching runs a WATCH, or an EXEC that depends on some.
func (s *Server) answerWatching(r *remote) (answer []byte) {
	id, requests := r.batch.Watch.ID, r.batch.Requests
	w := s.takeWatch(id)
	switch {
	case len(requests) != 1: // the watch has ended
	case w.count != r.batch.Watch.Count:
		// Another node led the slot for some of the WATCH commands, so the EXEC has to fail.
		reply := resp.Writer{Proto: requests[0].Proto}
		if len(requests[0].Commands) > 1 {
			reply.NullArray()
		} else {
			reply.OK()
		}
		answer = relay.AppendAnswer(nil, relay.Done, reply.Buf)
	default:
		answer = r.run(&w.Watch)
		if r.outcomes[0] == relay.Done && w.Active() {
			w.count++
			s.mu.Lock()
			defer s.mu.Unlock()
			s.watches[id] = w
			return answer
		}
	}
	w.Clear()
	return answer
}

func (s *Server) takeWatch(id uint64) *watch {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[id]
	if w == nil {
		return new(watch)
	}
	delete(s.watches, id)
	return w
}

// Close ends the watches. No Answer may be running.
func (s *Server) Close() {
	for _, w := range s.watches {
		w.Clear()
	}
}

// remote is an executor for the clients of other nodes, one batch at a time.
type remote struct {
	proxy     *Proxy
	x         *exec.Executor
	batch     relay.Batch
	outcomes  []relay.Outcome
	unwatched exec.Watch // for a batch that names no watch
}

// run runs the batch, and returns its answer.
func (r *remote) run(w *exec.Watch) []byte {
	x := r.x
	x.Begin()
	x.LimitReplies(r.proxy.engine.Settings.Current().MaxMemoryClients)
	// Should this node take a group over just now, later requests must not overtake one that it refused.
	var refused [relay.MaxGroups]bool
	r.outcomes = r.outcomes[:0]
	for i := range r.batch.Requests {
		request, outcome := &r.batch.Requests[i], relay.Done
		if refused[request.Group] || len(x.Reply.Buf) > relay.MaxAnswer || !r.answer(request, w) {
			refused[request.Group] = true
			outcome = relay.NotRun
		}
		r.outcomes = append(r.outcomes, outcome)
		x.EndReply()
	}
	failures := x.Wait()
	const perRequest = 4
	answer := make([]byte, 0, len(x.Reply.Buf)+perRequest*len(r.outcomes))
	for i, reply := range x.Replies() {
		if failures != nil && failures[i] != nil && r.outcomes[i] == relay.Done {
			r.outcomes[i], reply = relay.Unknown, nil
		}
		answer = relay.AppendAnswer(answer, r.outcomes[i], reply)
	}
	x.EndBatch()
	return answer
}

// answer writes a request's reply, or reports that this node cannot run it.
func (r *remote) answer(request *relay.Request, w *exec.Watch) bool {
	x, network := r.x, r.proxy.network
	x.DB, x.Reply.Proto = request.DB, request.Proto
	x.Cover(network.FirstSlot(request.Group), network.FirstSlot(request.Group+1))
	err := r.execute(request.Commands, w)
	if errors.Is(err, exec.ErrElsewhere) {
		return false
	}
	if err != nil {
		x.Fail(err)
	}
	return true
}

// execute runs one command, or those between a MULTI and an EXEC.
func (r *remote) execute(commands []resp.Request, w *exec.Watch) error {
	x, args := r.x, commands[len(commands)-1]
	row, err := x.Resolve(args)
	switch {
	case err != nil:
		return err
	case row.Spread == exec.Watching:
		return x.Run(row, args, func(*exec.Row, resp.Request) error { return x.Do(row, args, w.Add) })
	case len(commands) == 1:
		return x.Run(row, args, x.Dispatch)
	}
	defer w.Clear()
	var q exec.Queue
	for _, queued := range commands[1 : len(commands)-1] {
		row, err := x.Resolve(queued)
		if err != nil {
			return session.ErrSpoiled
		}
		q.Add(row, queued)
	}
	return x.Run(row, args, func(*exec.Row, resp.Request) error { return x.RunQueue(&q, w) })
}
