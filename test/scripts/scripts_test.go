package scripts

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// noTimeLimit keeps a slow machine from ending a script that the test means to end.
var noTimeLimit = []string{"--busy-reply-threshold", "0"}

func want(t *testing.T, c *oracle.Client, reply string, command ...string) {
	t.Helper()
	if got := c.Do(command...).String(); !strings.HasPrefix(got, reply) {
		t.Fatalf("%.200q\n got %.200s\nwant %s", command, got, reply)
	}
}

// await waits for a script to log the given text.
func await(t *testing.T, s *seeptest.Server, text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.Log(), text); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no script logged %q", text)
		}
	}
}

func TestOthersAreServedUntilAScriptIsKilled(t *testing.T) {
	s := seeptest.Start(t, noTimeLimit...)
	stuck, other := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	want(t, other, "OK", "SET", "a", "old")
	stuck.Send(oracle.Encode("EVAL", `
		redis.call('set', KEYS[1], 'new')
		for i = 1, 1e4 do end
		redis.log(redis.LOG_WARNING, 'spinning')
		while true do pcall(function() while true do end end) end`, "1", "a"))
	await(t, s, "spinning")

	want(t, other, "1", "EVAL", `return redis.call('incr', KEYS[1])`, "1", "b")
	want(t, other, "OK", "SCRIPT", "KILL")
	if got := stuck.Read().String(); !strings.Contains(got, "killed by user") {
		t.Errorf("the script ended with %s", got)
	}
	want(t, other, `["old", "1"]`, "MGET", "a", "b")
	want(t, other, "(error) NOTBUSY", "SCRIPT", "KILL")
	want(t, stuck, "1", "EVAL", `return 1`, "0")
}

// DBSIZE needs every shard, so a script that calls it is undone and runs again.
func TestTheTimeLimitCoversAllRunsOfAScript(t *testing.T) {
	const script = `
		for i = 1, 1e4 do end
		local start = os.clock()
		repeat until os.clock() - start > 0.12
		for i = 1, 1e4 do end
		return redis.call('dbsize')`
	c := oracle.Dial(t, seeptest.Start(t, "--busy-reply-threshold", "200").Addr, 2)
	const stopped = "(error) ERR Script stopped and its writes undone: it ran for more than 200 ms"
	want(t, c, stopped, "EVAL", script, "0")

	want(t, c, "OK", "MULTI")
	want(t, c, "QUEUED", "EVAL", `return 1`, "0")
	want(t, c, "QUEUED", "EVAL", script, "0")
	want(t, c, "[1, "+stopped, "EXEC")
}

// Scripts move units between keys that they do not declare, in every order. A
// deadlock, a lost write, or a retry that is not undone would show.
func TestUndeclaredKeysStayAtomic(t *testing.T) {
	const (
		clients, rounds, accounts = 4, 300, 7

		move = `redis.call('incr', KEYS[1])
			redis.call('decr', 'account:' .. ARGV[1])
			for i = 1, 200 do end
			redis.call('incr', 'account:' .. ARGV[2])
			local sum = 0
			for i = 0, ARGV[3] - 1 do sum = sum + (redis.call('get', 'account:' .. i) or 0) end
			return sum`
	)
	s := seeptest.Start(t, noTimeLimit...)
	var running sync.WaitGroup
	for id := range clients {
		c, own := s.Client(3), fmt.Sprint("moves:", id)
		running.Go(func() {
			for i := range rounds {
				sum, err := c.Eval(t.Context(), move, []string{own}, (i+id)%accounts, i*(id+2)%accounts, accounts).Int()
				if sum != 0 || err != nil {
					t.Errorf("a script saw the sum %d, %v", sum, err)
					return
				}
			}
			if moves, err := c.Get(t.Context(), own).Int(); moves != rounds {
				t.Errorf("%d scripts made %d moves, %v", rounds, moves, err)
			}
		})
	}
	running.Wait()
}

func TestAScriptSeesOneTime(t *testing.T) {
	s := seeptest.Start(t, noTimeLimit...)
	c, other := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	want(t, c, "OK", "SET", "k", "1", "PX", "100")
	// The count of cached scripts is a signal that reaches a script from outside its transaction.
	c.Send(oracle.Encode("EVAL", `
		local function cached() return redis.call('info', 'memory'):match('number_of_cached_scripts:(%d+)') end
		local before = cached() and redis.call('time')[1]
		redis.log(redis.LOG_WARNING, 'waiting')
		repeat until cached() == '0'
		return {redis.call('time')[1] - before, redis.call('pttl', KEYS[1])}`, "1", "k"))
	await(t, s, "waiting")
	s.Clock.Advance(time.Hour)
	want(t, other, "OK", "SCRIPT", "FLUSH")
	if got := c.Read().String(); got != "[0, 100]" {
		t.Errorf("the seconds that passed and the TTL are %s", got)
	}
	want(t, c, "nil", "GET", "k")
}

func TestTooManyWritesAreUndone(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t, noTimeLimit...).Addr, 2)
	for _, script := range []string{
		`local s = ('x'):rep(2^20) while true do redis.call('set', KEYS[1], s) end`,
		`for i = 1, 1000 do redis.call('flushall') redis.call('set', KEYS[1], i) end`,
	} {
		want(t, c, "(error) ERR Script stopped and its writes undone: it makes more than", "EVAL", script, "1", "k")
		want(t, c, "0", "DBSIZE")
	}
}

func TestAScriptTrimsALogOfAnySize(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t, append(noTimeLimit, "--appendonly", "no", "--save", "")...).Addr, 2)
	for i := range 70 {
		want(t, c, "1", "EVAL", `return redis.call('zadd', KEYS[1], ARGV[1], ('x'):rep(2^20) .. ARGV[1])`, "1", "log", fmt.Sprint(i))
	}
	want(t, c, "2", "EVAL", `
		redis.call('zremrangebyscore', KEYS[1], 0, 68)
		redis.call('zadd', KEYS[1], 70, 'new')
		return redis.call('zcard', KEYS[1])`, "1", "log")
}

func TestAHugeReplyStopsAScript(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t, noTimeLimit...).Addr, 2)
	want(t, c, "(error) ERR Script stopped and its writes undone: the reply to one of its commands", "EVAL", `
		redis.call('set', 'k', ('x'):rep(2^24))
		return #redis.pcall('mget', unpack(cjson.decode('[' .. ('"k",'):rep(99) .. '"k"]')))`, "0")
	want(t, c, "0", "DBSIZE")
}

func TestAConnectionKeepsNothingOfItsScripts(t *testing.T) {
	const connections, megabytes = 8, 8
	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s := seeptest.Start(t, noTimeLimit...)
	before := liveHeap()
	for range connections {
		want(t, oracle.Dial(t, s.Addr, 2), "0", "EVAL", `return redis.call('exists', ('x'):rep(ARGV[1] * 2^20))`, "0", fmt.Sprint(megabytes))
	}
	if kept := (liveHeap() - before) >> 20; kept > connections*megabytes/2 {
		t.Errorf("%d MB are still alive", kept)
	}
}

func TestOnlyWritesThatStoodSurviveARestart(t *testing.T) {
	s := seeptest.Start(t)
	c := oracle.Dial(t, s.Addr, 2)
	want(t, c, "(error) ERR user_script", "EVAL", `redis.call('mset', 'a', 1, 'b', 2) error('failed')`, "0")
	want(t, c, "(error) ERR Script stopped", "EVAL", `redis.call('mset', 'a', 3, 'c', 4) return ('x'):rep(1e9)`, "0")
	s.Restart()
	want(t, oracle.Dial(t, s.Addr, 2), `["1", "2", nil]`, "MGET", "a", "b", "c")
}

func TestNoClusterFlag(t *testing.T) {
	const script = "#!lua flags=no-cluster\nreturn 1"
	s := seeptest.Start(t)
	want(t, oracle.Dial(t, s.Addr, 2), "1", "EVAL", script, "0")

	port := oracle.FreePort(t)
	addr := "127.0.0.1:" + port
	seeptest.Start(t, "--port", port, "--cluster-port", oracle.FreePort(t),
		"--cluster-peers", addr, "--cluster-replicas", "1", "--cluster-groups", "2")
	want(t, oracle.Dial(t, addr, 2), "(error) ERR Can not run script on cluster", "EVAL", script, "0")
}
