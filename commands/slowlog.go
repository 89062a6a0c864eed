package commands

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"seep/internal/resp"
)

// How much of a request an entry keeps, as in Redis.
const (
	maxSlowWords = 32
	maxSlowWord  = 128
)

var slowLogCommands = []command{
	{name: "get", arity: -2, flags: admin, run: slowLogGet,
		syntax: "[count]", summary: "Returns the latest slow commands, newest first: 10, or all for a count of -1."},
	{name: "len", arity: 2, flags: admin, run: slowLogLen,
		summary: "Counts the entries of the slow log."},
	{name: "reset", arity: 2, flags: admin, run: slowLogReset,
		summary: "Empties the slow log."},
}

// slowLog is the latest commands that took long. It is safe for concurrent use.
type slowLog struct {
	mu      sync.Mutex
	entries []*slowEntry // oldest first
	nextID  int64
}

type slowEntry struct {
	id, unixTime  int64
	took          time.Duration
	words         []string
	address, name string // of the client
}

func (l *slowLog) add(e *slowEntry, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.id, l.entries = l.nextID, append(l.entries, e)
	l.nextID++
	l.trim(limit)
}

// trim drops the oldest entries, with the lock held.
func (l *slowLog) trim(limit int) {
	excess := max(len(l.entries)-limit, 0)
	clear(l.entries[:excess])
	l.entries = l.entries[excess:]
}

// keep drops all but the newest entries, and returns how many are left.
func (l *slowLog) keep(limit int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trim(limit)
	return len(l.entries)
}

// newest returns up to n entries, oldest first.
func (l *slowLog) newest(n int) []*slowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.entries[max(len(l.entries)-n, 0):])
}

// logSlow enters a request in the slow log. If it is an EXEC, q is what it ran.
func (s *Session) logSlow(cmd *command, args [][]byte, q *queue, took time.Duration) {
	wall, _ := s.engine.Clock.Read()
	e := &slowEntry{unixTime: wall / int64(time.Second), took: took, address: "?:0"}
	if s.deputy == nil {
		e.address, e.name = s.remote(), s.readProfile().name
	}
	args = cmd.public(args)
	count := len(args)
	for _, arg := range args[:min(count, maxSlowWords)] {
		e.words = append(e.words, string(shortened(arg, maxSlowWord)))
	}
	if cmd.fullName == "exec" && q != nil {
		count += q.length()
		for queued, words := range q.all() {
			if len(e.words) == maxSlowWords {
				break
			}
			e.words = append(e.words, string(shortened(bytes.Join(queued.public(words), []byte(" ")), maxSlowWord)))
		}
	}
	if last := maxSlowWords - 1; count > maxSlowWords {
		e.words[last] = fmt.Sprintf("... (%d more arguments)", count-last)
	}
	s.engine.slowLog.add(e, s.engine.Settings.Current().SlowLogMaxLen)
}

// shortened returns a word as it is, or else its start and how much is missing.
func shortened(word []byte, most int) []byte {
	if len(word) <= most {
		return word
	}
	return fmt.Appendf(word[:most:most], "... (%d more bytes)", len(word)-most)
}

func slowLogGet(c *Call) error {
	count, limit := int64(10), c.session.engine.Settings.Current().SlowLogMaxLen
	if len(c.Args) > 1 {
		return errors.New("unknown subcommand or wrong number of arguments for 'GET'. Try SLOWLOG HELP.")
	}
	if len(c.Args) == 1 {
		var ok bool
		if count, ok = resp.ParseInt(c.Arg(0)); !ok || count < -1 {
			return errors.New("count should be greater than or equal to -1")
		}
	}
	if count >= 0 {
		limit = min(limit, int(count))
	}
	w, entries := c.Reply, c.session.engine.slowLog.newest(limit)
	w.Array(len(entries))
	for _, e := range slices.Backward(entries) {
		w.Array(6)
		w.Int(e.id)
		w.Int(e.unixTime)
		w.Int(e.took.Microseconds())
		w.Strings(e.words...)
		w.BulkString(e.address)
		w.BulkString(e.name)
	}
	return nil
}

func slowLogLen(c *Call) error {
	e := c.session.engine
	return c.Reply.Int(int64(e.slowLog.keep(e.Settings.Current().SlowLogMaxLen)))
}

func slowLogReset(c *Call) error {
	c.session.engine.slowLog.keep(0)
	return c.Reply.OK()
}
