package commands

import (
	"strings"
	"testing"

	"seep/internal/resp"
)

func TestAScanOfACollectionMatchesAfterItHasUnlocked(t *testing.T) {
	s, _, _ := replicated(t, stillClock())
	s.pipe("HSET h ab 1 cd 2")
	args := resp.Request{[]byte("hscan"), []byte("h"), []byte("0"), []byte("match"), []byte("c*")}
	reply := &s.batch.reply
	err := s.transact(s.engine.lone, s.prepare(s.engine.table.find(args), args, reply).run)
	if err != nil || len(reply.Buf) > 0 {
		t.Fatalf("while it held the shard it wrote %q, %v", reply.Buf, err)
	}
	s.finish(nil)
	if want := "*2\r\n$1\r\n0\r\n*2\r\n$2\r\ncd\r\n$1\r\n2\r\n"; string(reply.Buf) != want {
		t.Errorf("got %q, want %q", reply.Buf, want)
	}
}

func TestARequestGivesBackItsMemoryHoweverItEnds(t *testing.T) {
	AddCrash(t)
	s, _, _ := replicated(t, stillClock())
	keys := strings.Repeat(" k", 10_000) // their handles count as 2 MB
	for _, requests := range [][]string{
		{"MGET" + keys},
		{"MSET k" + keys},
		{"CRASH" + keys},
		{"MULTI", "DEL" + keys, "EXEC"},
		{"MULTI", "DEL" + keys, "CRASH k", "EXEC"},
		{"EVAL redis.call('SET','k',('x'):rep(2^22)) 0"},
		{"EVAL redis.call('SET','k',('x'):rep(2^22));redis.call('CRASH','k') 0"},
	} {
		s.pipe(requests...)
		if held := s.engine.scripts.Memory.Held(); held != 0 {
			t.Errorf("%.20q left %d bytes held", requests, held)
		}
	}
}
