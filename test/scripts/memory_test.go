package scripts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// crowd has scripts hold 252 of the 256 MB that requests share, until the returned function kills them.
func crowd(t *testing.T, s *seeptest.Server) (kill func()) {
	t.Helper()
	var hogs []*oracle.Client
	for i := range 4 {
		c, signal := oracle.Dial(t, s.Addr, 2), fmt.Sprint("hog ", i)
		c.Send(oracle.Encode("EVAL", `local s = ('x'):rep(63 * 2^20) redis.log(redis.LOG_WARNING, ARGV[1]) while true do end`, "0", signal))
		await(t, s, signal)
		hogs = append(hogs, c)
	}
	return func() {
		want(t, oracle.Dial(t, s.Addr, 2), "OK", "SCRIPT", "KILL")
		for _, c := range hogs {
			c.ExpectNext("(error) ERR Script killed...")
		}
	}
}

// transact sends commands between MULTI and EXEC, and returns the reply to EXEC.
func transact(c *oracle.Client, commands ...[]string) string {
	var requests strings.Builder
	for _, command := range commands {
		requests.WriteString(oracle.Encode(command...))
	}
	c.Send("MULTI\r\n" + requests.String() + "EXEC\r\n")
	c.ExpectNext("OK")
	c.ExpectNext(slices.Repeat([]string{"QUEUED"}, len(commands))...)
	return c.Read().String()
}

func TestRequestsShareAnAmountOfMemory(t *testing.T) {
	const (
		reason  = "the running scripts, transactions and large commands together need more than 256 MB of memory"
		stopped = "(error) ERR Script stopped and its writes undone: " + reason
		refused = "(error) OOM " + reason
	)
	s := seeptest.Start(t, append(noTimeLimit, "--appendonly", "no", "--save", "")...)
	c, value := oracle.Dial(t, s.Addr, 2), strings.Repeat("v", 1<<20)
	want(t, c, "OK", "SET", "big", value)

	script := func(source string) func() string {
		return func() string { return c.Do("EVAL", `redis.call('incr', 'n') `+source, "0").String() }
	}
	repeated := func(times int, command ...string) func() string {
		return func() string {
			return transact(c, append([][]string{{"INCR", "n"}}, slices.Repeat([][]string{command}, times)...)...)
		}
	}
	const manyWrites = `local name = ('k'):rep(200) for i = 1, 3e4 do redis.call('incr', name) end`
	requests := []struct {
		name, refusal string
		send          func() string
	}{
		{"a script's writes", stopped, script(manyWrites)},
		{"a script's values", stopped, script(`local s = ('x'):rep(2^23)`)},
		{"a script's result", stopped, script(`local s = ('x'):rep(2^19) return {s, s, s, s, s, s, s, s, s, s, s, s}`)},
		{"the reply to a script's command", stopped, script(`redis.pcall('mget', 'big', 'big', 'big', 'big', 'big', 'big')`)},
		{"a transaction's writes", refused, repeated(6, "SET", "copy", value)},
		{"a transaction's replies", refused, repeated(6, "GET", "big")},
		{"a script in a transaction", refused, repeated(1, "EVAL", manyWrites, "0")},
		{"a command's keys", refused, func() string {
			return c.Do(append([]string{"MSET"}, slices.Repeat([]string{"n", "1"}, 30_000)...)...).String()
		}},
		{"a transaction's flushes", refused, func() string {
			return transact(c, slices.Repeat([][]string{{"SET", "n", "1"}, {"FLUSHALL"}}, 600)...)
		}},
	}

	kill := crowd(t, s)
	for _, r := range requests {
		if got := r.send(); !strings.HasPrefix(got, r.refusal) {
			t.Errorf("%s: got %.200s, want %s", r.name, got, r.refusal)
		}
		want(t, c, "1", "DBSIZE")
	}
	want(t, c, "1", "EVAL", `return redis.call('incr', KEYS[1])`, "1", "small")
	if got := repeated(2, "INCR", "small")(); got != "[1, 2, 3]" {
		t.Errorf("a small transaction got %s", got)
	}

	kill()
	for _, r := range requests {
		if got := r.send(); strings.Contains(got, "(error)") {
			t.Errorf("%s, alone: got %.200s", r.name, got)
		}
	}
}
