package flood

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
)

// growths are changes that make a key a few bytes bigger. # is the key.
var growths = []struct{ setUp, grow, want string }{
	{"SET # 9", "INCR #", "10"},
	{"SET # 0", "DECR #", "-1"},
	{"SET # 1", "INCRBY # 1000000000000", "1000000000001"},
	{"SET # 1", "INCRBYFLOAT # 0.015625", `"1.015625"`},
	{"SET # 9", "INCREX # UBOUND 100 EX 600 ENX", "[10, 1]"},
	{"HSET # f 9", "HINCRBY # f 1", "10"},
	{"HSET # f 9 g 1", "HINCRBY # g 1000000000000", "1000000000001"},
	{"HSET # f 1", "HINCRBYFLOAT # f 0.015625", `"1.015625"`},
	{"ZADD # 1 m", "ZINCRBY # 0.015625 m", `"1.015625"`},
	{"SET # 1", "EXPIRE # 600", "1"},
	{"HSET # f 1", "EXPIRE # 600", "1"},
	{"RATE.TAKE # 1000 86400", "EXPIRE # 600", "1"},
	{"RATE.TAKE # 1000 86400 ALGO FIXED", "EXPIRE # 600", "1"},
	{"RATE.TAKE # 1000 86400", "RATE.TAKE # 1000 86400", "[1, 1000, 998, ..."},
	{"RATE.TAKE # 1000 86400 COST 127", "RATE.TAKE # 1000 86400", "[1, 1000, 872, ..."},
	{"RATE.TAKE # 1000 86400", "RATE.TAKE # 1000 600", "[1, 1000, 998, ..."},
	{"RATE.TAKE # 1000 86400 ALGO FIXED COST 127", "RATE.TAKE # 1000 86400 ALGO FIXED", "[1, 1000, 872, ..."},
	{"RATE.TAKE # 1000 86400 ALGO SLIDING COST 127", "RATE.TAKE # 1000 86400 ALGO SLIDING", "[1, 1000, 872, ..."},
	{"RATE.TAKE # 1000 60 ALGO SLIDING COST 200", "RATE.TAKE # 1000 60 ALGO SLIDING COST 200", "[1, 1000, 700, ..."},
	{"RATE.TAKE # 499 86400 ALGO GCRA", "RATE.TAKE # 499 86400 ALGO GCRA COST 200", "[1, 499, 298, ..."},
	{"RATE.TAKE # 1000 86400 ALGO SLIDING COST 127", "RATE.MEASURE # 86400", `"127"`},
	{"CL.THROTTLE # 9 1 86400", "CL.THROTTLE # 9 1 86400", "[0, 10, 8, ..."},
	{"MCAPTCHA_CACHE.COUNT # 86400", "MCAPTCHA_CACHE.COUNT # 86400", "OK"},
}

// ways are the ways to send commands. Each returns the reply to every one.
var ways = map[string]func(*node, []string) []oracle.Reply{
	"singly": func(n *node, commands []string) (replies []oracle.Reply) {
		for _, command := range commands {
			replies = append(replies, n.Do(strings.Fields(command)...))
		}
		return replies
	},
	"pipelined": (*node).pipe,
	"in scripts": func(n *node, commands []string) []oracle.Reply {
		var scripts []string
		for _, command := range commands {
			name, rest, _ := strings.Cut(command, " ")
			scripts = append(scripts, "EVAL return(redis.call('"+name+"',KEYS[1],unpack(ARGV))) 1 "+rest)
		}
		return n.pipe(scripts)
	},
	"in one transaction": func(n *node, commands []string) []oracle.Reply {
		n.Expect("MULTI", "OK")
		n.expectAll(commands, "QUEUED")
		reply := n.Do("EXEC")
		if reply.Kind != oracle.Array {
			return []oracle.Reply{reply}
		}
		return reply.Items
	},
}

// onNames returns a command for names of many lengths. Whether a few more bytes
// fit where a key lies depends on that length, and long names are stored apart.
func onNames(command string, prefix int) (commands []string) {
	for _, shortest := range []int{0, 240} {
		for length := shortest; length < shortest+24; length++ {
			name := fmt.Sprint(prefix, ":", strings.Repeat("n", length))
			commands = append(commands, strings.ReplaceAll(command, "#", name))
		}
	}
	return commands
}

// pressures are states in which no new key fits. Each takes two seconds.
var pressures = map[string]func(*node){
	"at the cap": func(n *node) {
		n.flood()
		n.Advance(2 * time.Second)
	},
	"past the reserve": (*node).floodTwice,
	"far past a lowered cap": func(n *node) {
		n.flood()
		n.Advance(2 * time.Second)
		n.Expect(fmt.Sprint("CONFIG SET maxmemory ", maxMemory/2), "OK")
	},
}

// underEachPressure runs a test on a node for each pressure, which the test applies.
func underEachPressure(t *testing.T, test func(n *node, press func())) {
	for name, press := range pressures {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			test(n, func() { press(n) })
		})
	}
}

func TestKeysThatExistMayGrow(t *testing.T) {
	t.Parallel()
	for name, send := range ways {
		t.Run(name, func(t *testing.T) {
			underEachPressure(t, func(n *node, press func()) {
				for i, g := range growths {
					if refused := count(n.pipe(onNames(g.setUp, i)), "(error) ..."); refused > 0 {
						n.t.Fatalf("%s failed %d times", g.setUp, refused)
					}
				}
				n.Advance(88 * time.Second) // with the pressure's two, half of a second window of 60 s
				press()
				for i, g := range growths {
					commands := onNames(g.grow, i)
					n.check(commands, send(n, commands), g.want)
				}
				n.Expect("SET new 1", oom)
			})
		})
	}
}

func TestCallersReachExactlyTheirLimit(t *testing.T) {
	t.Parallel()
	const limit = 140 // past the largest number that takes one byte
	underEachPressure(t, func(n *node, press func()) {
		var takes []string
		for _, algorithm := range algorithms {
			takes = append(takes, numbered(fmt.Sprint("RATE.TAKE ", algorithm, ":# ", limit, " ", 30*day, " ALGO ", algorithm), 0, 10)...)
		}
		n.expectAll(takes, allowed)
		press()
		for remaining := limit - 2; remaining >= 0 && !n.t.Failed(); remaining-- {
			n.expectAll(takes, fmt.Sprintf("[1, %d, %d, ...", limit, remaining))
			n.Advance(time.Second)
		}
		n.expectAll(takes, denied)
	})
}

func TestRefundsWork(t *testing.T) {
	t.Parallel()
	underEachPressure(t, func(n *node, press func()) {
		each := func(verb string, cost int, want string) {
			n.t.Helper()
			for i, algorithm := range algorithms {
				n.expectAll(onNames(fmt.Sprint(verb, " # 499 ", 30*day, " ALGO ", algorithm, " COST ", cost), i), want)
			}
		}
		each("RATE.TAKE", 200, "[1, 499, 299, ...")
		press()
		each("RATE.REFUND", 1, "[1, 499, 300, ...")
		each("RATE.TAKE", 300, "[1, 499, 0, ...")
		each("RATE.TAKE", 1, denied)
		each("RATE.REFUND", 350, "[1, 499, 350, ...")
		each("RATE.REFUND", 499, "[1, 499, 499, ...")
		each("RATE.REFUND", 1, "[1, 499, 499, ...") // the key has gone, and none is needed
	})
}

func TestACallThatNeedsANewKeyIsRefusedWhole(t *testing.T) {
	t.Parallel()
	underEachPressure(t, func(n *node, press func()) {
		n.Expect("RATE.TAKE old 10 600", "[1, 10, 9, ...")
		n.Expect("SET number 9", "OK")
		press()
		n.Expect("RATE.TAKE old 10 600 AND new 10 600", oom)
		n.Expect("EVAL redis.call('INCR',KEYS[1])redis.call('INCR',KEYS[2]) 2 number new", oom)
		n.Expect("RATE.TAKE old 10 600 COST 0", "[1, 10, 9, ...")
		n.Expect("MGET number new", `["9", nil]`)
	})
}

func TestOnlySmallGrowthIsUnlimited(t *testing.T) {
	t.Parallel()
	for _, grow := range []string{"APPEND k #", "HINCRBY k field# 1", "ZINCRBY k 1 member#", "SADD k #", "RPUSH k #"} {
		t.Run(grow, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.pipe([]string{grow})
			n.flood()
			n.fill(grow)
			if used := n.Info("used_memory"); used > maxMemory+maxMemory/8 {
				t.Errorf("%d bytes are in use, with a cap of %d", used, maxMemory)
			}
		})
	}
}

func TestPendingHitsStopAtTheLargestNumber(t *testing.T) {
	t.Parallel()
	largest := strconv.Itoa(math.MaxInt64)
	for _, key := range []string{"spread:#", "{together}:#"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			n := start(t)
			n.Expect("RATE.TAKE {together}:small 10 600 COST 7", allowed)
			for i, take := range numbered("RATE.TAKE "+key+" "+largest+" 60 COST "+largest, 0, 5) {
				n.Expect(take, allowed)
				if got := n.Info("pending_hits"); got != math.MaxInt64 {
					t.Errorf("with %d keys of the largest count, pending_hits is %d", i+1, got)
				}
			}
			n.Advance(time.Minute)
			if got := n.Info("pending_hits"); got != 7 {
				t.Errorf("after they have leaked, pending_hits is %d, want 7", got)
			}
		})
	}
}
