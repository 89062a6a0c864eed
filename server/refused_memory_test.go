//go:build linux && !race

package server_test

import (
	"strconv"
	"strings"
	"testing"

	"seep/test/oracle"
)

// The system refuses memory before maxmemory does, in the middle of a script.
func TestAScriptThatTheSystemRefusesMemoryLeavesNothing(t *testing.T) {
	t.Parallel()
	const (
		perScript = 20_000
		fill      = `local value = ('v'):rep(100) for i = 1, ARGV[2] do redis.call('set', ARGV[1] .. ':' .. i, value) end return 1`
	)
	p := startProcess(t, "ulimit -d 350000", "--maxmemory", "150mb", "--busy-reply-threshold", "0")
	c := oracle.Dial(t, p.addr, 2)
	stored := 0
	for round, refusals := 0, 0; refusals < 5; round++ {
		switch reply := c.Do("EVAL", fill, "0", strconv.Itoa(round), strconv.Itoa(perScript)).String(); {
		case reply == "1":
			stored += perScript
		case strings.HasPrefix(reply, "(error) OOM"):
			refusals++
		default:
			t.Fatalf("script %d got %s\n%.2000s", round, reply, &p.log)
		}
		c.Expect("DBSIZE", strconv.Itoa(stored))
	}
	if used := c.Info("used_memory"); used > 140*mb {
		t.Fatalf("maxmemory refused first, at %d bytes", used)
	}
	c.Expect("FLUSHALL", "OK")
	if reply := c.Do("EVAL", fill, "0", "again", strconv.Itoa(perScript)).String(); reply != "1" {
		t.Errorf("after FLUSHALL a script got %s", reply)
	}
	p.stop(t)
}
