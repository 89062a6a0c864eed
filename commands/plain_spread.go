package commands

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"seep/cluster/relay"
	"seep/internal/resp"
	"seep/internal/traffic"
	"seep/store"
)

// acrossSlots handles a command whose keys are in several slots. Those that
// treat each key on its own are split.
func (p *plain) acrossSlots(c *Call, args [][]byte) error {
	cmd := c.command
	switch cmd.fullName {
	case "mcaptcha_cache.rename_captcha":
		return p.moveCaptcha(c)
	case "mget", "mset", "del", "unlink", "exists", "touch":
	default:
		return errCrossSlot
	}
	step, writes := cmd.keys.step, cmd.flags&write != 0
	if len(c.Args)%step != 0 {
		return cmd.errArity()
	}
	part := make(resp.Request, 0, 1+step)
	for i, at := range c.positions {
		part = append(append(part[:0], args[0]), args[at:at+step]...)
		p.errands.Add(p.errand(c.Key(i).Slot(), part), !writes)
	}
	p.leaveGap(gap{parts: len(c.positions), writes: writes})
	return nil
}

// keyless handles a command that names no key.
func (p *plain) keyless(c *Call, args [][]byte) error {
	switch cmd := c.command; cmd.fullName {
	case "dbsize", "keys", "flushdb", "flushall":
		writes := cmd.flags&write != 0
		for group := range p.engine.groups {
			p.errands.Add(p.errand(p.engine.Network.FirstSlot(group), args), !writes)
		}
		p.leaveGap(gap{parts: p.engine.groups, writes: writes})
		return nil
	case "scan":
		return p.scan(c, args)
	case "script|load", "script|flush":
		// Behind a load balancer, the client's next connection may be to any node.
		p.settle()
		err := c.run()
		if err == nil {
			p.broadcast(args)
		}
		return err
	default:
		if cmd.flags&(admin|allShards) != 0 || cmd.fullName == "rate.top" {
			p.settle() // it may see, or put an end to, the requests before it
		}
		return c.run()
	}
}

// scan goes from group to group until it has found enough, or one has more to look at.
func (p *plain) scan(c *Call, args [][]byte) error {
	from, err := parseCursor(c.Arg(0))
	var o scanOptions
	if err := cmp.Or(err, o.parse(c.Args[1:], store.None)); err != nil {
		return err
	}
	var names []string
	cursor, network := store.Cursor(from), p.engine.Network
	for args = slices.Clone(args); cursor < store.End && len(names) < o.count; {
		args[1] = strconv.AppendUint(nil, uint64(cursor), 10)
		e := p.errand(cursor.Shard()*store.SlotsPerShard, args)
		reply := p.ask(e, true, relay.Watch{})
		if err := reply.Err(); err != nil {
			return err
		}
		reply.Array()
		next, err := parseCursor(reply.Bulk())
		if err != nil {
			return err
		}
		for range reply.Array() {
			names = append(names, string(reply.Bulk()))
		}
		if cursor = store.Cursor(next); next != 0 {
			break
		}
		cursor = store.ShardStart(network.FirstSlot(e.Group+1) / store.SlotsPerShard)
	}
	if cursor >= store.End {
		cursor = 0
	}
	return writeScan(c.Reply, uint64(cursor), names)
}

// broadcast returns the replies, in RESP2, of the other nodes that are up. On
// any other port, and inside a transaction or a script, it asks none.
func (p *plain) broadcast(args resp.Request) [][]byte {
	if p == nil || p.depth > 0 {
		return nil
	}
	return relay.Broadcast(p.engine.Network, relay.Errand{DB: p.db, Proto: 2, Requests: []resp.Request{args}})
}

func requestOf(words ...string) (args resp.Request) {
	for _, word := range words {
		args = append(args, []byte(word))
	}
	return args
}

// addSizes adds the keys that the other nodes lead to those of this one.
func (p *plain) addSizes(sizes []store.Size) {
	for _, reply := range p.broadcast(requestOf("info", "keyspace")) {
		for line := range strings.Lines(string(reply)) {
			var db, keys, expiring int
			if _, err := fmt.Sscanf(line, "db%d:keys=%d,expires=%d", &db, &keys, &expiring); err == nil && db >= 0 && db < len(sizes) {
				sizes[db].Keys += keys
				sizes[db].Expiring += expiring
			}
		}
	}
}

// addTop adds the traffic that the other nodes have served to that of this one.
func (p *plain) addTop(keys []traffic.Key, by traffic.Order) []traffic.Key {
	order := "hits"
	if by == traffic.ByDenied {
		order = "denied"
	}
	replies := p.broadcast(requestOf("rate.top", "count", strconv.Itoa(math.MaxInt32), "by", order))
	if replies == nil {
		return keys
	}
	places := make(map[string]int, len(keys))
	for i, k := range keys {
		places[k.Name] = i
	}
	for _, encoded := range replies {
		reply := resp.Reply(encoded)
		for range reply.Array() {
			reply.Array()
			name := string(reply.Bulk())
			if _, known := places[name]; !known {
				places[name], keys = len(keys), append(keys, traffic.Key{DB: p.db, Name: name})
			}
			keys[places[name]].Hits += reply.Int()
			keys[places[name]].Denied += reply.Int()
		}
	}
	traffic.Sort(keys, by)
	return keys
}
