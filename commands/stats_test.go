package commands

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"seep/commands/exec"
	"seep/internal/clock"
	"seep/internal/resp"
	"seep/internal/stats"
	"seep/store"
)

// usage shows the commands and errors that were counted, as name calls/failed/rejected.
func usage(s stats.Stats) string {
	var used []string
	for _, c := range s.Commands {
		if c.Calls+c.Rejected > 0 {
			used = append(used, fmt.Sprintf("%s %d/%d/%d", c.Name, c.Calls, c.Failed, c.Rejected))
		}
	}
	for _, e := range s.Errors {
		if e.Count > 0 {
			used = append(used, fmt.Sprint(e.Code, " ", e.Count))
		}
	}
	return strings.Join(used, ", ")
}

func TestCallsAreCountedOnce(t *testing.T) {
	for _, test := range []struct{ requests, want string }{
		{"SET k x\nINCR k\nINCR n\nINCR\nNONSUCH", "set 1/0/0, incr 2/1/1, ERR 3"},
		{"MULTI\nSET k x\nLLEN k\nEXEC", "set 1/0/0, llen 1/1/0, multi 1/0/0, exec 1/0/0, WRONGTYPE 1"},
		{"MULTI\nSET k x\nGET\nEXEC", "get 0/0/1, multi 1/0/0, exec 1/1/0, ERR 1, EXECABORT 1"},
		// DBSIZE needs shards that the script does not hold, so the script runs twice.
		{"EVAL redis.call('INCR',KEYS[1]);redis.call('DBSIZE') 1 k", "incr 1/0/0, dbsize 1/0/0, eval 1/0/0"},
		{"SET k x\nEVAL redis.pcall('INCR',KEYS[1]) 1 k", "set 1/0/0, incr 1/1/0, eval 1/0/0"},
		{"EVAL return{err=ARGV[1]} 0 A\nEVAL return{err=ARGV[1]} 0 B", "eval 2/2/0, OTHER 2"},
		{"MULTI\nEVAL return{err='A'} 0\nEXEC", "multi 1/0/0, exec 1/0/0, eval 1/1/0, OTHER 1"},
		{"GET\nPING\nCONFIG RESETSTAT\nPING", "ping 1/0/0, config|resetstat 1/0/0"},
	} {
		s := newRig(t, stillClock())
		s.say(strings.Split(test.requests, "\n")...)
		if got := usage(s.node.Figures()); got != test.want {
			t.Errorf("%q:\n got %s\nwant %s", test.requests, got, test.want)
		}
	}
}

func TestRefusedCommandsDoNotCountAsCalls(t *testing.T) {
	s := newRig(t, stillClock())
	s.say("SET ballast "+strings.Repeat("x", 1000), "CONFIG RESETSTAT")
	s.node.Memory.SetLimit(1, store.NoEviction)
	s.say("INCR a", "MULTI", "GET a", "INCR a", "EXEC")
	if got, want := usage(s.node.Figures()), "incr 0/0/1, multi 1/0/0, exec 0/0/1, config|resetstat 1/0/0, OOM 2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStatsOfKeys(t *testing.T) {
	source := clock.NewManual(time.Unix(1_800_000_000, 0))
	s := newRig(t, source)
	s.say("SET a 1 EX 100", "RATE.TAKE {k}1 9 10 COST 3", "RATE.TAKE {k}2 9 10", "RATE.TAKE {k}2 9 5", "SELECT 1",
		"MCAPTCHA_CACHE.COUNT c 20", "MCAPTCHA_CACHE.COUNT c 30", "MGET a b", "SET b 1", "GET b")
	got := s.node.Figures()
	if want := (store.Size{Keys: 5, Expiring: 1, PendingHits: 7, Pockets: 2}); got.Size != want || got.KeyHits != 1 || got.KeyMisses != 2 {
		t.Errorf("got %+v with %d hits and %d misses, want %+v with 1 and 2", got.Size, got.KeyHits, got.KeyMisses, want)
	}
	source.Advance(10 * time.Second)
	s.say("SELECT 0", "DBSIZE")
	if got, want := s.node.Figures().Size, (store.Size{Keys: 3, Expiring: 1, PendingHits: 2, Pockets: 1}); got != want {
		t.Errorf("after the leak: got %+v, want %+v", got, want)
	}
}

func TestStatsCountTheMemoryOfOneKey(t *testing.T) {
	s := newRig(t, stillClock())
	usage, _ := strings.CutPrefix(s.say("SET k v", "MEMORY USAGE k"), "+OK\r\n")
	key := resp.Reply(usage)
	if got, least := s.node.Figures().UsedMemory, key.Int(); got == 0 || got < least {
		t.Errorf("%d bytes are in use, and the key takes %d", got, least)
	}
}

func TestABatchSharesItsTime(t *testing.T) {
	source := clock.NewManual(time.Unix(1_800_000_000, 0))
	s := newRig(t, source)
	for _, request := range []string{"PING", "PING", "TIME"} {
		s.execute(resp.RequestOf(request))
		source.Advance(time.Millisecond)
	}
	s.Received(18)
	sent := len(s.Replies())
	source.Advance(time.Hour)
	s.say("ECHO at-once")

	got := s.node.Figures()
	want := stats.Latency{Count: 4}
	for i, bound := range stats.LatencyBounds {
		if want.Buckets[i] = 1; bound >= 3*time.Millisecond {
			want.Buckets[i] = 4
		}
	}
	if got.Latency.Buckets != want.Buckets || got.Latency.Count != want.Count || fmt.Sprintf("%.6f", got.Latency.Seconds) != "0.009000" {
		t.Errorf("got %+v, want %+v", got.Latency, want)
	}
	if ping := got.Commands[s.row("ping").Index]; ping.Time != 2*time.Millisecond {
		t.Errorf("got %+v, want two thirds of the batch", ping)
	}
	if got.BytesIn != 18 || got.BytesOut != int64(sent+len("$7\r\nat-once\r\n")) {
		t.Errorf("%d bytes came in and %d went out", got.BytesIn, got.BytesOut)
	}
}

// ticking is a clock that moves a second whenever it is read.
type ticking struct{ reads int64 }

func (c *ticking) Read() (wall, steady int64) {
	c.reads++
	return (1_800_000_000 + c.reads) * int64(time.Second), c.reads * int64(time.Second)
}

func (c *ticking) Steady() time.Duration {
	_, steady := c.Read()
	return time.Duration(steady)
}

func TestQuickCommandsDoNotReadTheClock(t *testing.T) {
	source := new(ticking)
	s := newRig(t, source)
	readings := func(commands int) int64 {
		before := source.reads
		s.say(slices.Repeat([]string{"INCR k", "RATE.TAKE r 1 60"}, commands/2)...)
		return source.reads - before
	}
	if few, many := readings(2), readings(32); many != few {
		t.Errorf("a batch of 2 reads the clock %d times, and one of 32 reads it %d times", few, many)
	}
}

func TestWhichCommandsAreTimed(t *testing.T) {
	requests := []string{"INCR k", "DEL k", "EXISTS" + strings.Repeat(" k", exec.QuickWords)}
	for threshold, want := range map[string]string{"999": "INCR DEL EXISTS", "1000": "DEL EXISTS", "60000000": "", "-1": ""} {
		s := newRig(t, new(ticking))
		if err := s.node.Settings.Set("slowlog-log-slower-than", threshold); err != nil {
			t.Fatal(err)
		}
		s.say(requests...)
		var logged []string
		for _, e := range s.node.SlowLog.Newest(len(requests)) {
			logged = append(logged, e.Words[0])
		}
		if got := strings.Join(logged, " "); got != want {
			t.Errorf("with a threshold of %s the log has %q, want %q", threshold, got, want)
		}
	}
}
