package commands_test

import (
	"strings"
	"testing"

	"seep/commands"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestPanicLeavesNoTrace(t *testing.T) {
	s := seeptest.Start(t)
	s.Node().Commands().Table.LookUp([]byte("del")).Run = commands.Crash
	c, other := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	const internal, untouched = "(error) ERR internal error...", `["1", "2", nil]`
	c.Send("MSET a 1 b 2\r\nDEL a b\r\nPING\r\n")
	c.ExpectNext("OK", internal, "PONG")
	other.Expect("MGET a b c", untouched)

	// DBSIZE makes the transaction hold every shard.
	c.Send("MULTI\r\nSET c 3\r\nDBSIZE\r\nSELECT 1\r\nDEL a\r\nEXEC\r\nMGET a b c\r\n")
	c.ExpectNext("OK", "QUEUED", "QUEUED", "QUEUED", "QUEUED", internal, untouched)
	other.Expect("DBSIZE", "2")
	if log := s.Log(); !strings.Contains(log, `command=del cause="a fault in a handler"`) {
		t.Errorf("the log lacks the cause:\n%s", log)
	}

	s.Restart()
	oracle.Dial(t, s.Addr, 2).Expect("MGET a b c", untouched)
}
