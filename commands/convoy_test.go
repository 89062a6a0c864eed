package commands

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"seep/commands/admin"
	"seep/commands/exec"
	"seep/internal/clock"
	"seep/internal/resp"
	"seep/internal/slot"
	"seep/internal/traffic"
	"seep/store"
	"seep/timerwheel"
)

// recorder is a journal that replays each record into a second store.
type recorder struct {
	mu             sync.Mutex
	replica        *store.Store
	records, bytes int
}

func (r *recorder) Commit(at clock.Instant, effects []byte) (store.Position, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records, r.bytes = r.records+min(len(effects), 1), r.bytes+len(effects)
	return 0, r.replica.Apply(at, effects, nil)
}

func (*recorder) Wait(store.Position) error { return nil }

// replicated returns a session, and one on a store that gets only the records of the first.
func replicated(t *testing.T, source clock.Source) (s, replica *rig, journal *recorder) {
	s, replica = newRig(t, source), newRig(t, source)
	journal = &recorder{replica: replica.store}
	s.store.Start(journal, timerwheel.New(s.node.Clock.Steady))
	return s, replica, journal
}

var (
	randomRequests = []string{
		"INCR K", "INCR K", "INCRBY K 95", "DECR K", "SET K 7", "SET K 8 PX 40", "GET K", "PEXPIRE K 30", "PERSIST K", "APPEND K 1",
		"UNLINK K", "GETDEL K", "MCAPTCHA_CACHE.COUNT K 0.05", "MCAPTCHA_CACHE.COUNT K 30", "MCAPTCHA_CACHE.COUNT K 30",
		"PEXPIRE mcap:captcha::{K} 70", "RATE.TAKE K:l 900 30 COST 40", "RATE.REFUND K:l 900 30 COST 25",
		"RATE.TAKE K:g 50 1 ALGO GCRA", "HINCRBY K:h f 1", "ZADD K:z 1 m",
	}
	// These fail, or cannot join a convoy.
	oddRequests = []string{"LPUSH K x", "INCR", "INCRBY K x", "NOSUCH K", "MGET K other", "DEL K", "PING", "RATE.TAKE K:l 900 30 AND b 9 1"}
	inspection  = []string{
		"GET K", "PTTL K", "MCAPTCHA_CACHE.GET K", "PTTL mcap:captcha::{K}", "RATE.PEEK K:l 900 30", "PTTL K:l",
		"RATE.PEEK K:g 50 1 ALGO GCRA", "HGET K:h f", "ZCARD K:z",
	}
)

func TestClientsCannotTellAConvoy(t *testing.T) {
	const keys = 3
	source := clock.NewManual(time.Unix(1_800_000_000, 0))
	together, replica, journal := replicated(t, source)
	singly, _, singleJournal := replicated(t, source)
	random := rand.New(rand.NewPCG(1, 2))
	on := func(form string, key int) string { return strings.ReplaceAll(form, " K", fmt.Sprint(" k", key)) }
	for range 1500 {
		var lines, looks []string
		for range 1 + random.IntN(20) {
			forms := randomRequests
			if random.IntN(25) == 0 {
				forms = oddRequests
			}
			line := strings.Replace(on(forms[random.IntN(len(forms))], random.IntN(keys)), "{K}", "{k0}", 1)
			for range 1 << random.IntN(3) {
				lines = append(lines, line)
			}
		}
		if got, want := together.pipe(lines...), singly.say(lines...); got != want {
			t.Fatalf("%q\n got %q\nwant %q", lines, got, want)
		}
		for _, form := range inspection {
			for key := range keys {
				looks = append(looks, strings.Replace(on(form, key), "{K}", "{k0}", 1))
			}
		}
		if got, want := replica.say(looks...), together.pipe(looks...); got != want || singly.say(looks...) != want {
			t.Fatalf("after %q, the records give\n%q, want\n%q", lines, got, want)
		}
		source.Advance(time.Duration(random.IntN(12)) * time.Millisecond)
	}

	figures := func(s *rig) string {
		stats := s.node.Figures()
		return fmt.Sprint(s.say("INFO commandstats errorstats"), stats.KeyHits, stats.KeyMisses,
			s.node.Traffic.Top(traffic.ByDenied), s.store.Changes())
	}
	if got, want := figures(together), figures(singly); got != want {
		t.Errorf("the statistics are\n%s, want\n%s", got, want)
	}
	if journal.records > singleJournal.records*3/4 {
		t.Errorf("convoys wrote %d records, and single commands %d", journal.records, singleJournal.records)
	}
}

func TestHitsOnAHotKeyShareOneEffect(t *testing.T) {
	for _, line := range []string{"INCR k", "MCAPTCHA_CACHE.COUNT k 30", "RATE.TAKE k 1000000 30", "INCR " + strings.Repeat("k", 500)} {
		source := clock.NewManual(time.Unix(1_800_000_000, 0))
		s, _, journal := replicated(t, source)
		lines := strings.Split(strings.Repeat(","+line, exec.MaxConvoy)[1:], ",")
		for range 4 {
			source.Advance(time.Second)
			s.pipe(lines...)
		}
		before := journal.bytes
		s.say(line)
		one := journal.bytes - before
		s.pipe(lines...)
		if all := journal.bytes - before - one; all != one {
			t.Errorf("%s logs %d bytes, and %d of them log %d", line, one, exec.MaxConvoy, all)
		}
	}
}

func TestConvoyMeetsTheMemoryLimitCommandByCommand(t *testing.T) {
	s := newRig(t, stillClock())
	s.say("SET ballast "+strings.Repeat("x", 1000), "SET a 1", "SET spare "+strings.Repeat("x", 90))
	s.node.Memory.SetLimit(1, store.NoEviction)
	got := s.pipe("INCR a", "UNLINK spare", "INCR new", "INCR a")
	if want := ":2\r\n:1\r\n-" + resp.ErrorText(store.ErrOutOfMemory) + "\r\n:3\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPanicInAConvoyFailsOneCommand(t *testing.T) {
	s := newRig(t, stillClock())
	s.row("decr").Run = func(c *exec.Call) error {
		c.Key(0).Delete()
		panic("a fault")
	}
	if got, want := s.pipe("INCR a", "DECR a", "INCR a"), ":1\r\n-"+resp.ErrorText(exec.ErrInternal)+"\r\n:2\r\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestConvoyStopsAtAFullBatch(t *testing.T) {
	s := newRig(t, stillClock())
	s.say("SET big " + strings.Repeat("x", exec.FullBatch))
	get := resp.Request{[]byte("GET"), []byte("big")}
	if left := s.Pipeline([]resp.Request{get, get, get}); len(left) != 2 {
		t.Errorf("%d requests are left, want all but the one that filled the batch", len(left))
	}
}

// twoGroups serves the lower half of the slots from one store, and the upper from another.
type twoGroups struct {
	exec.Topology
	stores [2]*store.Store
}

func (*twoGroups) Groups() int                         { return 2 }
func (g *twoGroups) Serving(n int) *store.Store        { return g.stores[2*n/slot.Count] }
func (g *twoGroups) Route(n int) (*store.Store, error) { return g.Serving(n), nil }

func TestConvoyKeepsToOneGroup(t *testing.T) {
	lower, upper := newRig(t, stillClock()), newRig(t, stillClock())
	both := rig{node: newNode(t, stillClock())}
	both.node.Loaded(admin.Data{Topology: &twoGroups{stores: [2]*store.Store{lower.store, upper.store}}})
	s := both.open(t, exec.Redirecting)
	// The slots of b and f are in the lower half, and that of a is in the upper.
	s.pipe("INCR b", "INCR f", "INCR a", "INCR a", "INCR b")
	if got, want := lower.say("MGET a b f")+upper.say("MGET a b f"),
		"*3\r\n$-1\r\n$1\r\n2\r\n$1\r\n1\r\n"+"*3\r\n$1\r\n2\r\n$-1\r\n$-1\r\n"; got != want {
		t.Errorf("the groups hold %q, want %q", got, want)
	}
}

func TestCompetingConvoysLoseNoHit(t *testing.T) {
	const sessions, rounds, keys = 4, 200, 40
	first, replica, _ := replicated(t, clock.System)
	var running sync.WaitGroup
	for n := range sessions {
		s := first.open(t, exec.Lone)
		running.Go(func() {
			random := rand.New(rand.NewPCG(3, uint64(n)))
			for range rounds {
				var lines []string
				for _, key := range random.Perm(keys) {
					lines = append(lines, fmt.Sprint("INCR k", key), fmt.Sprint("MCAPTCHA_CACHE.COUNT k", key, " 3600"))
				}
				s.pipe(lines...)
			}
		})
	}
	running.Wait()
	want := fmt.Sprintf("$3\r\n%d\r\n:%[1]d\r\n", sessions*rounds)
	for key := range keys {
		for _, s := range []*rig{first, replica} {
			if got := s.say(fmt.Sprint("GET k", key), fmt.Sprint("MCAPTCHA_CACHE.GET k", key)); got != want {
				t.Fatalf("key %d holds %q, want %q", key, got, want)
			}
		}
	}
}
