package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"seep/internal/resp"
)

const (
	// limit is that of the limiters whose period outlasts the run.
	limit = 25
	// burst is the limit of those whose period is lifetime.
	burst = 2
	// lifetime is that of what expires during the run.
	lifetime = 1500 * time.Millisecond
	// markSize is the length of the text by which an APPEND can be told from all others.
	markSize = 8

	// The halves of a script are replicated together or not at all.
	script = "redis.call('INCRBY', KEYS[1], 1000) return redis.call('DECRBY', KEYS[1], 999)"
)

// tags are hash tags that lie in different halves of the slots.
var tags = []string{"{a}", "{b}"}

// family is a kind of key, and the start of its name.
type family string

const (
	counter  family = "counter"
	marks    family = "marks"    // a string, which shows in the end which writes took effect
	limiter  family = "limiter"  // counts up to limit
	leaky    family = "leaky"    // lets in burst hits in each lifetime
	deadline family = "deadline" // outlasts the run, so its PTTL shows the time of its group
	mortal   family = "mortal"   // is set once, and expires
)

type outcome int

const (
	unknown outcome = iota // it may have taken effect
	refused                // it has not
	answered
)

// operation is a command or a transaction, and what came of it.
type operation struct {
	family   family
	key      string
	requests []resp.Request
	writes   bool
	mark     string                 // what it appends
	decode   func(resp.Reply) int64 // gives value

	client, node int
	plain        bool
	place        int // in its pipeline
	began, ended time.Duration

	outcome outcome
	reply   string
	value   int64 // for a key that counts, the count afterwards
}

func (o *operation) String() string {
	port := "usual"
	if o.plain {
		port = "plain"
	}
	return fmt.Sprintf("[%.4f to %.4f, client %d on the %s port of node %d: %s gave %.200q]",
		o.began.Seconds(), o.ended.Seconds(), o.client, port, o.node, o.requests, o.reply)
}

func (o *operation) moved() bool { return strings.HasPrefix(o.reply, "-MOVED") }

// command returns an operation. The key goes after the first word.
func command(f family, suffix string, writes bool, decode func(resp.Reply) int64, name string, args ...any) *operation {
	key := string(f) + suffix
	words := []string{name, key}
	for _, arg := range args {
		words = append(words, fmt.Sprint(arg))
	}
	return &operation{family: f, key: key, writes: writes, decode: decode, requests: []resp.Request{resp.RequestOf(words...)}}
}

func integer(r resp.Reply) int64   { return r.Int() }
func markCount(r resp.Reply) int64 { return r.Int() / markSize }
func nothing(resp.Reply) int64     { return 0 }

func number(r resp.Reply) int64 {
	n, _ := strconv.ParseInt(string(r.Bulk()), 10, 64) // a missing key counts as 0
	return n
}

// decision reads a limiter's reply.
func decision(r resp.Reply) (allowed bool, used int64) {
	r.Array()
	allowed = r.Int() == 1
	most := r.Int()
	return allowed, most - r.Int()
}

func take(f family, suffix string, most int, period time.Duration) *operation {
	o := command(f, suffix, true, nil, "RATE.TAKE", most, period.Seconds())
	o.decode = func(r resp.Reply) (used int64) {
		o.writes, used = decision(r) // a denial only reads
		return used
	}
	return o
}

func peek(suffix string) *operation {
	return command(limiter, suffix, false, func(r resp.Reply) int64 {
		allowed, used := decision(r)
		if allowed {
			used-- // the reply counts the hit that was not made
		}
		return used
	}, "RATE.PEEK", limit, (24 * time.Hour).Seconds())
}

// inTransaction wraps an operation in MULTI and EXEC.
func inTransaction(o *operation) *operation {
	decode := o.decode
	o.requests = []resp.Request{resp.RequestOf("MULTI"), o.requests[0], resp.RequestOf("EXEC")}
	o.decode = func(r resp.Reply) int64 {
		r.Array()
		return decode(r)
	}
	return o
}

// client sends one pipeline at a time. On the plain port it stays with its node,
// and on the usual port it follows MOVED.
type client struct {
	world      *world
	number     int
	node       int
	plain      bool
	random     *rand.Rand
	made       int // marks and keys so far
	connection *connection
}

// newClient returns a client, of the plain port if its number is even.
func (w *world) newClient(number int) *client {
	return &client{
		world: w, number: number, node: number / 2 % w.nodes, plain: number%2 == 0,
		random: rand.New(rand.NewPCG(w.seed, uint64(2+number))), connection: new(connection),
	}
}

func (c *client) work(ctx context.Context) {
	defer func() { c.connection.close() }()
	if c.number < len(tags) {
		c.send(command(deadline, tags[c.number], true, nothing, "SET", 1, "EX", (24 * time.Hour).Seconds()))
	}
	for tag := oneOf(c.random, tags...); c.world.sleepUntil(ctx, c.nextTurn()); {
		if c.holdsBack() {
			continue
		}
		var pipeline []*operation
		for range 1 + c.random.IntN(5) {
			if c.plain && c.random.IntN(3) == 0 {
				tag = oneOf(c.random, tags...)
			}
			pipeline = append(pipeline, c.choose(tag)...)
		}
		c.send(pipeline...)
	}
}

// holdsBack keeps writes away from the node of every third fault, as chosen by its start. A read
// waits for the writes before it, so only a leader that has none under way could give a stale one.
func (c *client) holdsBack() bool {
	const longestWrite = 30 * time.Millisecond
	now := c.world.now()
	return slices.ContainsFunc(c.world.faults, func(f fault) bool {
		imminent := now < f.at && f.at-now < longestWrite
		return f.at.Milliseconds()%3 == 0 && (imminent || f.covers(now) && f.node == c.node)
	})
}

// nextTurn returns when to send the next pipeline. Most are sent around the start
// and the end of a fault, so that it strikes in the middle of them.
func (c *client) nextTurn() time.Duration {
	const near = 8 * time.Millisecond
	now := c.world.now()
	turn := now + time.Duration(c.random.Int64N(int64(timeout)))
	for _, f := range c.world.faults {
		for _, edge := range []time.Duration{f.at, f.end()} {
			if now < edge {
				turn = min(turn, max(now, edge-near)+time.Duration(c.random.Int64N(int64(near))))
			}
		}
	}
	return turn + 1
}

func (c *client) choose(tag string) []*operation {
	var o *operation
	switch c.random.IntN(12) {
	case 0:
		o = command(counter, tag, true, integer, "INCR")
	case 1:
		o = command(counter, tag, true, integer, "EVAL")
		o.requests[0] = resp.RequestOf("EVAL", script, "1", o.key)
	case 2:
		o = command(counter, tag, false, number, "GET")
	case 3:
		o = inTransaction(c.appendMark(tag))
	case 4:
		o = c.appendMark(tag)
	case 5: // if this is sent again, the read must not see the write
		return []*operation{command(marks, tag, false, markCount, "STRLEN"), c.appendMark(tag)}
	case 6:
		o = command(marks, tag, false, markCount, "STRLEN")
	case 7:
		o = take(limiter, tag, limit, 24*time.Hour)
	case 8:
		o = peek(tag)
	case 9:
		o = take(leaky, tag, burst, lifetime)
	case 10:
		o = command(deadline, tag, false, integer, "PTTL")
	default:
		return c.useMortals(tag)
	}
	return []*operation{o}
}

func (c *client) appendMark(tag string) *operation {
	c.made++
	mark := fmt.Sprintf("%02d.%04d,", c.number, c.made)
	o := command(marks, tag, true, markCount, "APPEND", mark)
	o.mark = mark
	return o
}

// useMortals sets a new key, and looks for the two that are closest to their end.
func (c *client) useMortals(tag string) []*operation {
	w := c.world
	c.made++
	pipeline := []*operation{command(mortal, fmt.Sprint(tag, c.number, ".", c.made), true, nothing, "SET", 1, "PX", lifetime.Milliseconds())}
	w.mu.Lock()
	defer w.mu.Unlock()
	for i := len(w.history) - 1; i >= 0 && len(pipeline) < 3; i-- {
		o := w.history[i]
		if suffix := strings.TrimPrefix(o.key, string(mortal)); o.family == mortal && o.writes && strings.HasPrefix(suffix, tag) && w.now()-o.began > lifetime*3/4 {
			pipeline = append(pipeline, command(mortal, suffix, false, integer, "EXISTS"))
		}
	}
	return pipeline
}

// staleMoments returns when a fault's node may have been replaced as a leader without knowing it.
func staleMoments(f fault) []time.Duration {
	var moments []time.Duration
	for after := timeout; after < min(f.length, 2*timeout); after += timeout / 5 {
		moments = append(moments, f.at+after)
	}
	return append(moments, f.end())
}

// readOnce only reads. The other clients of a node in trouble are mostly waiting for a write.
func (c *client) readOnce(node int) {
	defer func() { c.connection.close() }()
	c.node = node
	tag := oneOf(c.random, tags...)
	c.send(command(marks, tag, false, markCount, "STRLEN"), command(counter, tag, false, number, "GET"), command(deadline, tag, false, integer, "PTTL"))
}

// audit writes to every group, and reads every key that counts.
func (c *client) audit() {
	defer func() { c.connection.close() }()
	for _, tag := range tags {
		all := command(marks, tag, false, func(r resp.Reply) int64 { return int64(len(r.Bulk()) / markSize) }, "GET")
		c.send(command(counter, tag, true, integer, "INCR"), peek(tag), command(deadline, tag, false, integer, "PTTL"), all)
	}
}

// send runs a pipeline, and adds it to the history.
func (c *client) send(pipeline ...*operation) {
	w := c.world
	if p := w.processes[c.node].Load(); p != c.connection.process {
		c.connection.close()
		c.connection = &connection{process: p, plain: c.plain}
	}
	var requests []resp.Request
	for place, o := range pipeline {
		o.client, o.node, o.plain, o.place, o.began = c.number, c.node, c.plain, place, w.now()
		requests = append(requests, o.requests...)
	}
	replies, sent := c.connection.send(requests)
	rest := resp.Reply(replies)
	for _, o := range pipeline {
		o.ended = w.now()
		switch {
		case !sent:
			o.outcome, o.reply = refused, "no connection"
		case replies == nil:
			o.outcome, o.reply = unknown, "a broken connection"
			o.ended = time.Duration(c.connection.process.died.Load()) // winding down takes longer
		default:
			c.takeReply(o, &rest)
		}
	}
	if len(rest) > 0 {
		w.violate("%v is followed by a reply to nothing: %q", pipeline, rest)
	}
	if !c.plain {
		c.moveOn(pipeline[len(pipeline)-1])
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, pipeline...)
}

// takeReply takes an operation's last reply, or the first that is an error.
func (c *client) takeReply(o *operation, rest *resp.Reply) {
	var reply resp.Reply
	for range o.requests {
		if next := rest.Next(); !reply.Is('-') {
			reply = next
		}
	}
	o.reply = strings.TrimSpace(string(reply))
	switch code, _, _ := strings.Cut(o.reply, " "); {
	case code == "-MOVED" && !c.plain, code == "-CLUSTERDOWN", code == "-TRYAGAIN":
		o.outcome = refused
	case code == "-UNCERTAIN":
		o.outcome = unknown
	case len(reply) == 0 || reply.Is('-'):
		c.world.violate("an unexpected reply: %v", o)
	default:
		o.outcome, o.value = answered, o.decode(reply)
	}
}

// moveOn chooses the node for the next pipeline, as a cluster client would.
func (c *client) moveOn(last *operation) {
	if last.moved() {
		c.node = nodeAt(netip.MustParseAddrPort(strings.Fields(last.reply)[2]))
	} else if last.outcome != answered {
		c.node = c.random.IntN(c.world.nodes)
	}
}
