package commands

import (
	"strings"
	"testing"

	"seep/commands/exec"
	"seep/internal/resp"
)

func TestAReplyCanWaitUntilTheShardsAreFree(t *testing.T) {
	s := newRig(t, stillClock())
	other := s.open(t, exec.Lone)
	s.row("hscan").Run = func(c *exec.Call) error {
		return c.AfterUnlock(func(w *resp.Writer) error { return w.BulkString(other.say("HSET h f 1")) })
	}
	if got, want := s.say("HSCAN h 0"), "$4\r\n:1\r\n\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommandWithoutTheFlagCannotWrite(t *testing.T) {
	s := newRig(t, stillClock())
	s.say("SET k 1")
	s.row("get").Run = func(c *exec.Call) error { return c.Reply.Flag(c.Key(0).Delete()) }
	for _, requests := range [][]string{
		{"GET k"},
		{"INCR n", "GET k", "INCR n"},
		{"MULTI", "INCR n", "GET k", "EXEC"},
		{"EVAL redis.call('INCR','n');redis.pcall('GET','k') 0"},
	} {
		if got := s.pipe(requests...); !strings.Contains(got, "-ERR internal error: a command that only reads") || s.say("EXISTS k") != ":1\r\n" {
			t.Errorf("%q: got %q", requests, got)
		}
	}
}

func TestARequestGivesBackItsMemoryHoweverItEnds(t *testing.T) {
	s, _, _ := replicated(t, stillClock())
	s.row("unlink").Run = Crash
	keys := strings.Repeat(" k", 10_000) // their handles count as 2 MB
	for _, requests := range [][]string{
		{"MGET" + keys},
		{"MSET k" + keys},
		{"UNLINK" + keys},
		{"MULTI", "DEL" + keys, "EXEC"},
		{"MULTI", "DEL" + keys, "UNLINK k", "EXEC"},
		{"EVAL redis.call('SET','k',('x'):rep(2^22)) 0"},
		{"EVAL redis.call('SET','k',('x'):rep(2^22));redis.call('UNLINK','k') 0"},
	} {
		s.pipe(requests...)
		if held := s.node.Budget.Held(); held != 0 {
			t.Errorf("%.20q left %d bytes held", requests, held)
		}
	}
}
