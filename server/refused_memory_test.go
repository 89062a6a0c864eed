//go:build linux && !race

package server_test

import (
	"strconv"
	"strings"
	"testing"

	"seep/test/clustertest"
	"seep/test/oracle"
)

// The system refuses memory before maxmemory does, in the middle of a script.
func TestAScriptThatTheSystemRefusesMemoryLeavesNothing(t *testing.T) {
	t.Parallel()
	t.Run("in the table", func(t *testing.T) { fillUntilRefused(t, "150mb", 20_000, 100) })
	t.Run("on the heap", func(t *testing.T) { fillUntilRefused(t, "1gb", 1000, 5000) })
}

func fillUntilRefused(t *testing.T, maxMemory string, perScript, size int) {
	fill := `local value = ('v'):rep(` + strconv.Itoa(size) + `) for i = 1, ARGV[2] do redis.call('set', ARGV[1] .. ':' .. i, value) end return 1`
	p := startProcess(t, "ulimit -d 350000", "--maxmemory", maxMemory, "--busy-reply-threshold", "0")
	c := oracle.Dial(t, p.addr, 2)
	stored := 0
	for round, refusals := 0, 0; refusals < 5; round++ {
		switch reply := c.Do("EVAL", fill, "0", strconv.Itoa(round), strconv.Itoa(perScript)).String(); {
		case reply == "1":
			stored += perScript
		case strings.HasPrefix(reply, "(error) OOM the system"):
			refusals++
		default:
			t.Fatalf("script %d got %s\n%.2000s", round, reply, &p.log)
		}
		c.Expect("DBSIZE", strconv.Itoa(stored))
	}
	c.Expect("FLUSHALL", "OK")
	clustertest.Await(t, "a script to work after FLUSHALL", func() bool { // the collector has to run first
		return c.Do("EVAL", fill, "0", "again", strconv.Itoa(perScript)).String() == "1"
	})
	p.stop(t)
}
