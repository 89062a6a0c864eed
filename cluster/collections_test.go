package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"seep/test/clustertest"
	"seep/test/oracle"
)

// collections writes to a hash, a list, a set and a sorted set of each size,
// on both sides of the point at which they change their encoding.
type collections struct {
	t      *testing.T
	client *oracle.Client
	rounds int
}

var collectionSizes = []int{8, 1500}

// collectionReaders return each kind's contents in an order that no node can differ on.
var collectionReaders = map[string]string{
	"hash": `local t = redis.call('hkeys', KEYS[1]) table.sort(t)
		for i, field in ipairs(t) do t[i] = field .. '=' .. redis.call('hget', KEYS[1], field) end return t`,
	"list": "return redis.call('lrange', KEYS[1], 0, -1)",
	"set":  "local t = redis.call('smembers', KEYS[1]) table.sort(t) return t",
	"zset": "return redis.call('zrange', KEYS[1], 0, -1, 'withscores')",
}

func (c *collections) do(format string, args ...any) {
	c.t.Helper()
	command := fmt.Sprintf(format, args...)
	if reply := c.client.Do(strings.Fields(command)...).String(); strings.HasPrefix(reply, "(error)") {
		c.t.Fatalf("%.60s: %s", command, reply)
	}
}

// change includes SPOP, whose choice a follower must not make anew.
func (c *collections) change() {
	c.t.Helper()
	c.rounds++
	for _, size := range collectionSizes {
		var pairs strings.Builder
		for i := range size {
			fmt.Fprintf(&pairs, " %d m%d.%d", i*c.rounds, i, c.rounds)
		}
		for _, command := range []string{
			"HSET hash%d" + pairs.String(), "HDEL hash%d 3", "HINCRBYFLOAT hash%d sum 0.1",
			"RPUSH list%d" + pairs.String(), "LPOP list%d 2", "LTRIM list%d 1 -2",
			"SADD set%d" + pairs.String(), "SPOP set%d 3",
			"ZADD zset%d" + pairs.String(), "ZINCRBY zset%d 0.5 m0.1", "ZREMRANGEBYSCORE zset%d 2 4",
		} {
			c.do(command, size)
		}
	}
}

func (c *collections) read() map[string]string {
	c.t.Helper()
	all := make(map[string]string)
	for _, size := range collectionSizes {
		for key, script := range collectionReaders {
			key = fmt.Sprint(key, size)
			if all[key] = c.client.Do("EVAL", script, "1", key).String(); !strings.HasPrefix(all[key], `["`) {
				c.t.Fatalf("%s: %s", key, all[key])
			}
		}
	}
	return all
}

func TestCollectionsSurviveEveryChangeOfLeader(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(calm, "--cluster-groups", "1")...)
	line := slices.SortedFunc(slices.Values(c.Nodes), func(a, b *clustertest.Node) int { return strings.Compare(a.Addr, b.Addr) })
	data := &collections{t: t}
	var want map[string]string
	// Leadership has nowhere to move from the node that is first in line.
	carryOn := func(leader *clustertest.Node, after string) {
		t.Helper()
		clustertest.Await(t, "a leader after "+after, func() bool { return c.Leader("k") == leader })
		data.client = oracle.Dial(t, leader.Addr, 2)
		if want != nil && !maps.Equal(data.read(), want) {
			t.Fatalf("the collections differ after %s", after)
		}
		data.change()
		want = data.read()
	}
	carryOn(line[0], "the founding")
	line[0].Kill()
	carryOn(line[1], "a failover")
	line[0].Start()
	carryOn(line[0], "a handover")

	line[0].Kill()
	carryOn(line[1], "a second failover")
	const writes, size = 16, 1 << 20
	for range writes {
		data.do("SET filler %s", strings.Repeat("x", size))
	}
	clustertest.Await(t, "the leader to drop its log", func() bool { return line[1].Status().LogMemoryBytes < 5*size })
	line[0].Start()
	carryOn(line[0], "a snapshot")
	if line[0].Status().SnapshotsReceived == 0 {
		t.Error("the node caught up without a snapshot")
	}

	for _, n := range line {
		n.Kill()
	}
	c.Start()
	carryOn(line[0], "a restart of every node")
}
