package flood

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"seep/internal/slot"
	"seep/store"
	"seep/test/oracle"
)

// heldShard is the shard of the slow script. Shards are locked in ascending
// order, so one who waits for it has passed most of the others.
const heldShard = store.Shards - 2

func shardOf(key string) int { return slot.Of([]byte(key)) / store.SlotsPerShard }

// keyIn has a key for each shard.
var keyIn = func() (keys [store.Shards]string) {
	for i := 0; slices.Contains(keys[:], ""); i++ {
		key := "key:" + strconv.Itoa(i)
		keys[shardOf(key)] = key
	}
	return keys
}()

// elsewhere drops the commands whose key is in heldShard.
func elsewhere(commands []string) []string {
	return slices.DeleteFunc(commands, func(command string) bool { return shardOf(strings.Fields(command)[1]) == heldShard })
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// holdShard starts a script that keeps heldShard until release kills it. So
// whatever was answered before that did not wait for the script.
func (n *node) holdShard() (release func()) {
	n.t.Helper()
	n.Expect("CONFIG SET busy-reply-threshold 600000", "OK")
	script, killer := oracle.Dial(n.t, n.Addr, 2), oracle.Dial(n.t, n.Addr, 2)
	script.Send(oracle.Encode("EVAL", "redis.log(redis.LOG_WARNING, 'holding') while true do end", "1", keyIn[heldShard]))
	n.t.Cleanup(func() { killer.Do("SCRIPT", "KILL") })
	await(n.t, "the script to start", func() bool { return strings.Contains(n.Log(), "holding") })
	return func() {
		n.t.Helper()
		killer.Expect("SCRIPT KILL", "OK")
		script.ExpectNext("(error) ERR Script ...")
	}
}

func TestWorkThatWaitsForAScriptDelaysNoOtherShard(t *testing.T) {
	t.Parallel()
	low, held := keyIn[1], keyIn[heldShard]
	for name, test := range map[string]struct{ commands, replies []string }{
		"BGSAVE":   {[]string{"BGSAVE"}, []string{"Background saving started"}},
		"SAVE":     {[]string{"SAVE"}, []string{"OK"}},
		"FLUSHDB":  {[]string{"FLUSHDB"}, []string{"OK"}},
		"FLUSHALL": {[]string{"FLUSHALL"}, []string{"OK"}},
		"MGET":     {[]string{"MGET " + low + " " + held}, []string{"[nil, nil]"}},
		"MSET":     {[]string{"MSET " + low + " 1 " + held + " 1"}, []string{"OK"}},
		"DBSIZE":   {[]string{"DBSIZE"}, []string{"..."}},
		"INFO":     {[]string{"INFO"}, []string{`"# Server...`}},
		"EXEC":     {[]string{"MULTI", "INCR " + low, "INCR " + held, "EXEC"}, []string{"OK", "QUEUED", "QUEUED", "[1, 1]"}},
		"EVAL":     {[]string{"EVAL return(redis.call('INCR',ARGV[1])) 1 " + low + " " + held}, []string{"1"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := start(t)
			var takes []string
			for _, key := range keyIn {
				takes = append(takes, "RATE.TAKE {"+key+"}:limit 1000 60")
			}
			n.expectAll(takes, allowed)
			takes = elsewhere(takes)
			release := n.holdShard()
			waiter := oracle.Dial(t, n.Addr, 2)
			for _, command := range test.commands {
				waiter.Send(oracle.Encode(strings.Fields(command)...))
			}
			// Nothing tells when the waiter has reached the held shard, so ask for a while.
			for range 20 {
				n.expectAll(takes, allowed)
				time.Sleep(2 * time.Millisecond)
			}
			release()
			waiter.ExpectNext(test.replies...)
		})
	}
}

func TestTheWheelDoesNotWaitForAScript(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Expect("SET {"+keyIn[heldShard]+"}:due x PX 50", "OK")
	release := n.holdShard()
	expired := func(want int) func() bool {
		return func() bool {
			return strings.Contains(n.Do("INFO", "stats").Text, "\nexpired_keys:"+strconv.Itoa(want)+"\r")
		}
	}

	// Together the rounds take several times maxmemory.
	const rounds, perRound = 8, 10_000
	total := 0
	for round := range rounds {
		sets := elsewhere(numbered("SET short:# "+strings.Repeat("x", 40)+" PX 100", round*perRound, (round+1)*perRound))
		n.expectAll(sets, "OK")
		total += len(sets)
		n.Clock.Advance(2 * time.Second)
		go n.Advance(0) // it would wait with the wheel
		await(t, "the wheel to remove what is due", expired(total))
	}

	release()
	await(t, "the wheel to come back to the script's shard", func() bool {
		n.Advance(time.Second)
		return expired(total + 1)()
	})
}
