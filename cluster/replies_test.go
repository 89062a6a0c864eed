package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"seep/internal/slot"
	"seep/test/clustertest"
	"seep/test/oracle"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

// calm is an election timeout that no pause of a loaded machine reaches, for
// tests in which every command has to succeed. A killed node is noticed at once anyway.
var calm = []string{"--cluster-election-timeout", "2000"}

// brisk is one for tests that wait for it to run out.
var brisk = []string{"--cluster-election-timeout", "300"}

// converse sends commands, each followed by the start of its reply. Words are
// separated by spaces, and an underscore stands for a space within one.
func converse(t *testing.T, client *oracle.Client, lines ...string) {
	t.Helper()
	for pair := range slices.Chunk(lines, 2) {
		words := strings.Fields(pair[0])
		for i := 1; i < len(words); i++ {
			words[i] = strings.ReplaceAll(words[i], "_", " ")
		}
		if got := client.Do(words...).String(); !strings.HasPrefix(got, pair[1]) {
			t.Errorf("%s: got %s, want %s", pair[0], got, pair[1])
		}
	}
}

func TestReplies(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, calm...)
	// The keys b and f are in two groups of one node, and a is on another.
	here, there := c.Leader("b"), c.Leader("a")
	if c.Leader("f") != here || here == there {
		t.Fatal("the slots are not where the test expects them")
	}
	const (
		crossSlot = "(error) CROSSSLOT Keys in request don't hash to the same slot"
		aborted   = "(error) EXECABORT Transaction discarded because of previous errors."
	)
	moved := "(error) MOVED 15495 " + there.Addr
	for name, lines := range map[string][]string{
		"routing": {
			"INCR b", "1", "GET a", moved, "MCAPTCHA_CACHE.COUNT a 5", moved, "RATE.TAKE a 1 1", moved,
			"MGET b f", crossSlot, "MSET a 1 b 1", crossSlot, "MCAPTCHA_CACHE.RENAME_CAPTCHA b f", crossSlot,
			"RATE.TAKE b 1 1 AND f 1 1", crossSlot, "MSET {b}1 x {b}2 y", "OK", "MGET {b}1 {b}2", `["x", "y"]`,
			"SELECT 1", "OK", "GET b", "nil", "READONLY", "OK", "GET a", moved, "READWRITE", "OK",
		},
		"transactions": {
			"MULTI", "OK", "INCR b", "QUEUED", "GET a", moved, "EXEC", aborted,
			"MULTI", "OK", "MGET b f", crossSlot, "EXEC", aborted,
			"MULTI", "OK", "INCR b", "QUEUED", "INCR f", "QUEUED", "EXEC", crossSlot,
			"MULTI", "OK", "PING", "QUEUED", "EXEC", "[PONG]",
			"MULTI", "OK", "GET b", "QUEUED", "INCR {b}n", "QUEUED", "EXPIRE {b}n 9", "QUEUED", "EXEC", "[nil, 1, 1]",
			"MULTI", "OK", "FLUSHALL", "QUEUED", "EXEC", "[(error) ERR in a cluster",
			"WATCH a", moved, "WATCH b", "OK", "WATCH f", crossSlot, "MULTI", "OK", "INCR f", "QUEUED", "EXEC", crossSlot,
			"WATCH b", "OK", "INCR b", "1", "MULTI", "OK", "EXEC", "(nil array)",
			"WATCH f", "OK", "MULTI", "OK", "INCR f", "QUEUED", "EXEC", "[1]",
		},
		"scripts": {
			"EVAL return_1 0", "1", "EVAL return_1 1 a", moved, "EVAL return_1 2 b f", crossSlot,
			"EVAL return_redis.call('incr',KEYS[1]..':1') 1 {b}", "1",
			"EVAL return_redis.call('incr','b') 0", "1",
			"EVAL return_redis.pcall('incr','a') 0", moved,
			"EVAL return_redis.call('incr','f') 1 b", "(error) ERR Script attempted to access a non local key",
			"EVAL redis.call('get','b')_return_redis.call('incr','a') 0", "(error) ERR Script attempted to access a non local key",
			"EVAL return_redis.call('mset','b',9,'f',9) 0", "(error) ERR Script attempted to access a non local key",
			"MGET b", `["1"]`, "EXISTS f", "0",
		},
		"slots": {
			"MSET {b}1 x {b}2 y", "OK", "MCAPTCHA_CACHE.COUNT b 500", "OK", "SET f 1", "OK",
			"CLUSTER KEYSLOT b", "3300", "CLUSTER COUNTKEYSINSLOT 3300", "3", "CLUSTER COUNTKEYSINSLOT 15495", "0",
			"CLUSTER GETKEYSINSLOT 3168 5", `["f"]`, "CLUSTER GETKEYSINSLOT 3300 0", "[]",
			"CLUSTER COUNTKEYSINSLOT 16384", "(error) ERR Invalid slot",
			"CLUSTER GETKEYSINSLOT 1 -1", "(error) ERR Invalid slot or number of keys",
			"CLUSTER MYID", `"` + here.ID().Long() + `"`,
			"CLUSTER INFO", `"cluster_state:ok\r\ncluster_slots_assigned:16384\r\ncluster_slots_ok:16384\r\n`,
			"CLUSTER SLOTS", fmt.Sprintf(`[[0, 6143, ["127.0.0.1", %s, "%s", []]], [6144, 11263, `, port(here), here.ID().Long()),
			"CLUSTER SHARDS", fmt.Sprintf(`[["slots", [0, 6143], "nodes", [["id", "%s", "port", %s, `, here.ID().Long(), port(here)),
			"INFO cluster", `"# Cluster\r\ncluster_enabled:1\r\n"`, "INFO keyspace", `"# Keyspace\r\ndb0:keys=4,`,
		},
		"settings": {
			"CONFIG GET appendfsync", `["appendfsync", "always"]`,
			"CONFIG SET appendfsync no", "(error) ERR CONFIG SET failed (possibly related to argument 'appendfsync') - a cluster syncs",
			"INCR b", "1", "SAVE", "OK", "INFO persistence", `"# Persistence\r\nloading:0\r\ndisk_stalled_ms:0\r\nrdb_changes_since_last_save:0\r\n`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			converse(t, oracle.Dial(t, here.Addr, 2), append([]string{"FLUSHALL", "OK"}, lines...)...)
		})
	}

	t.Run("keyspace", func(t *testing.T) {
		ctx, all := t.Context(), c.Client()
		converse(t, oracle.Dial(t, here.Addr, 2), "FLUSHALL", "OK")
		var local []string
		pipe := all.Pipeline()
		for i := range 300 {
			key := fmt.Sprint("key", i)
			if pipe.Set(ctx, key, i, 0); slot.Of([]byte(key)) <= 6143 {
				local = append(local, key)
			}
		}
		if _, err := pipe.Exec(ctx); err != nil {
			t.Fatal(err)
		}
		scanned := slices.Collect(here.Client().Scan(ctx, 0, "", 7).Iterator().Vals(ctx))
		if slices.Sort(scanned); !slices.Equal(scanned, slices.Sorted(slices.Values(local))) {
			t.Errorf("SCAN gave %q, want %q", scanned, local)
		}
		converse(t, oracle.Dial(t, here.Addr, 2), "DBSIZE", fmt.Sprint(len(local)), "FLUSHALL", "OK", "KEYS *", "[]")
		if left := all.DBSize(ctx).Val(); left != int64(300-len(local)) {
			t.Errorf("the other nodes have %d keys, want %d", left, 300-len(local))
		}
	})
}

func port(n *clustertest.Node) string { return n.Addr[strings.LastIndex(n.Addr, ":")+1:] }

func TestOneGroupHasNoCrossSlot(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 1, "--cluster-groups", "1")
	converse(t, oracle.Dial(t, c.Nodes[0].Addr, 2),
		"MSET a 1 b 2", "OK", "EVAL return_redis.call('incr','f') 1 b", "1", "EVAL return_redis.call('dbsize') 0", "3",
		"WATCH a", "OK", "WATCH b", "OK", "MULTI", "OK", "RENAME a c", "QUEUED", "FLUSHALL", "QUEUED", "EXEC", "[OK, OK]",
		"DBSIZE", "0")
}
