//go:build torture

package flood

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// go-redis would log each connection that a kill breaks.
func init() { logging.Disable() }

// process is the real program, on one port and directory through many lives.
type process struct {
	t       *testing.T
	command []string
	addr    string
	log     *os.File
	kill    func() // as kill -9; it returns once the process has ended
}

// newProcess prepares a server, whose command line starts with the words of prefix.
func newProcess(t *testing.T, prefix []string, args ...string) *process {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the server's log:\n%s", text)
		}
		_ = log.Close()
	})
	port := oracle.FreePort(t)
	program := []string{seeptest.Binary(t), "--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir()}
	return &process{t: t, command: slices.Concat(prefix, program, args), addr: "127.0.0.1:" + port, log: log}
}

// start returns a client that never retries, once the server has its data.
func (p *process) start(connections int) *redis.Client {
	cmd := exec.Command(p.command[0], p.command[1:]...)
	cmd.Stderr = p.log
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // a crash has failed the test by now
		_ = cmd.Wait()
	})
	p.t.Cleanup(p.kill)
	options := redis.Options{Addr: p.addr, MaxRetries: -1, DialerRetries: 1, PoolSize: connections, ReadTimeout: time.Minute}
	await(p.t, "the server to start", func() bool {
		probe := redis.NewClient(new(options)) // a client that failed to connect would pause
		defer probe.Close()                    //nolint:errcheck // it has nothing to lose
		return probe.DBSize(p.t.Context()).Err() == nil
	})
	c := redis.NewClient(&options)
	p.t.Cleanup(func() { _ = c.Close() })
	return c
}

func words(command string) (args []any) {
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	return args
}

// send pipelines commands. Each has its own reply or error.
func send(ctx context.Context, c *redis.Client, commands []string) (replies []*redis.Cmd) {
	pipe := c.Pipeline()
	for _, command := range commands {
		replies = append(replies, pipe.Do(ctx, words(command)...))
	}
	_, _ = pipe.Exec(ctx)
	return replies
}

// lost reports whether the server died before it replied.
func lost(reply *redis.Cmd) bool {
	_, answered := reply.Err().(redis.Error) //nolint:errorlint // go-redis does not wrap replies
	return reply.Err() != nil && !answered
}

func infoNumber(t *testing.T, c *redis.Client, section, field string) int {
	t.Helper()
	info := c.InfoMap(t.Context(), section)
	n, err := strconv.Atoi(info.Item(section, field))
	if err != nil {
		t.Fatalf("%s in INFO: %v; %v", field, err, info.Err())
	}
	return n
}

const (
	// year is a period in which no algorithm gives a hit back while the test runs.
	year         = 365 * day
	callerLimit  = 200
	hardFrom     = 100 // visitors
	floodBatch   = 500
	floodCaptcha = `MCAPTCHA_CACHE.ADD_CAPTCHA site {"duration":3600,"levels":[` +
		`{"visitor_threshold":1,"difficulty_factor":50},{"visitor_threshold":100,"difficulty_factor":5000}]}`
)

// tally is what a count has to be: what was acknowledged, and up to what was sent and not answered.
type tally struct{ acknowledged, unanswered int }

// observe checks a count that the server has given, which settles what was unanswered.
func (t *tally) observe(got int) error {
	if got < t.acknowledged || got > t.acknowledged+t.unanswered {
		return fmt.Errorf("the count is %d, with %d acknowledged and %d unanswered", got, t.acknowledged, t.unanswered)
	}
	*t = tally{acknowledged: got}
	return nil
}

// siege is a flood, and the users who have to be served during it. Each step
// returns nil if the server dies, having noted what was left unanswered.
type siege struct {
	next    int      // the number of the flood's next key
	made    []string // the flood's keys that were acknowledged
	refused atomic.Int64

	takes   []string // of the established callers
	spent   []tally
	blocked int // callers who were denied in the last pass

	visitors tally
	visits   int // that went all the way to a redeemed token
}

// flood sends new keys, second hits on those that got in, and challenges that nobody solves.
func (s *siege) flood(ctx context.Context, c *redis.Client) error {
	commands := numbered(fmt.Sprint("RATE.TAKE flood:# 1000000 ", day), s.next, s.next+floodBatch)
	for range min(len(s.made), floodBatch/5) {
		commands = append(commands, fmt.Sprint("RATE.TAKE ", s.made[rand.IntN(len(s.made))], " 1000000 ", day))
	}
	commands = append(commands, numbered(strings.Replace(addChallenge, "c#", "unsolved#", 1), s.next, s.next+floodBatch/10)...)
	s.next += floodBatch
	for i, reply := range send(ctx, c, commands) {
		switch isNew := i < floodBatch; {
		case lost(reply):
			return nil
		case isNew && reply.Err() == nil:
			s.made = append(s.made, strings.Fields(commands[i])[1])
		case isNew && redis.IsOOMError(reply.Err()):
			s.refused.Add(1)
		case reply.Err() != nil:
			return fmt.Errorf("%s: %w", commands[i], reply.Err())
		}
	}
	return nil
}

// call makes one request for each established caller.
func (s *siege) call(ctx context.Context, c *redis.Client) error {
	s.blocked = 0
	for i, reply := range send(ctx, c, s.takes) {
		if lost(reply) {
			s.spent[i].unanswered++
			continue
		}
		verdict, err := reply.Int64Slice()
		if err != nil {
			return fmt.Errorf("%s: %w", s.takes[i], err)
		}
		if verdict[0] == 1 {
			s.spent[i].acknowledged++
		} else {
			s.blocked++
		}
		if err := s.spent[i].observe(callerLimit - int(verdict[2])); err != nil {
			return fmt.Errorf("%s gave %v: %w", s.takes[i], verdict, err)
		}
		if verdict[0] == 0 && s.spent[i].acknowledged != callerLimit {
			return fmt.Errorf("%s was denied after %d hits", s.takes[i], s.spent[i].acknowledged)
		}
	}
	return nil
}

// visit takes one visitor from the captcha to a redeemed token.
func (s *siege) visit(ctx context.Context, c *redis.Client) error {
	replies := send(ctx, c, []string{addVisitor, visitors})
	if lost(replies[0]) || lost(replies[1]) {
		s.visitors.unanswered++
		return nil
	}
	s.visitors.acknowledged++
	count, _ := replies[1].Int() // an error leaves 0, which observe refuses
	if err := s.visitors.observe(count); err != nil {
		return fmt.Errorf("%v, %v: %w", replies[0], replies[1], err)
	}
	difficulty := 50
	if count >= hardFrom {
		difficulty = 5000
	}
	if want := fmt.Sprintf(`{"duration":3600,"difficulty_factor":%d}`, difficulty); replies[0].Val() != want {
		return fmt.Errorf("visitor %d got %v", count, replies[0])
	}
	for _, step := range [][2]string{
		{addChallenge, "OK"}, {getChallenge, `{"duration":30,"difficulty_factor":50}`},
		{setToken, "OK"}, {getToken, "site"}, {deleteToken, "1"},
	} {
		switch reply := send(ctx, c, numbered(step[0], count, count+1))[0]; {
		case lost(reply):
			return nil
		case fmt.Sprint(reply.Val()) != step[1]:
			return fmt.Errorf("%v, want %s", reply, step[1])
		}
	}
	s.visits++
	return nil
}

// run takes each step over and over, until one fails or ctx ends.
func (s *siege) run(ctx context.Context, c *redis.Client) error {
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(step func(context.Context, *redis.Client) error, pause time.Duration) {
		group.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(pause) {
				if err := step(context.WithoutCancel(ctx), c); err != nil {
					return err
				}
			}
			return nil
		})
	}
	repeat(s.flood, 0)
	repeat(s.call, 200*time.Millisecond)
	repeat(s.visit, 20*time.Millisecond)
	return group.Wait()
}

// checkFloodKeys checks that no key that the flood was granted is gone.
func (s *siege) checkFloodKeys(t *testing.T, c *redis.Client) {
	t.Helper()
	for first := 0; first < len(s.made); first += 1000 {
		keys := s.made[first:min(first+1000, len(s.made))]
		if found, err := c.Exists(t.Context(), keys...).Result(); err != nil || int(found) != len(keys) {
			t.Fatalf("of %d acknowledged keys from %s on, %d are left; %v", len(keys), keys[0], found, err)
		}
	}
}

func TestAFloodAndKillsCostOnlyNewKeys(t *testing.T) {
	const (
		memory   = 32 << 20
		kills    = 5
		mostRSS  = 3 * memory
		mostUsed = memory + 3*memory/16
	)
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// Frequent snapshots make some kills fall inside one.
	p := newProcess(t, nil, "--maxmemory", strconv.Itoa(memory), "--save", "3 1")
	c := p.start(8)
	s := new(siege)
	for _, algorithm := range algorithms {
		for length := range 25 {
			s.takes = append(s.takes, fmt.Sprint("RATE.TAKE ", algorithm, strings.Repeat(":", length), " ", callerLimit, " ", year, " ALGO ", algorithm))
		}
	}
	s.spent = make([]tally, len(s.takes))
	must(c.Do(ctx, words(floodCaptcha)...).Err())
	must(s.call(ctx, c))
	for s.refused.Load() == 0 {
		if must(s.flood(ctx, c)); s.next > memory {
			t.Fatal("the flood never got OOM")
		}
	}

	for life := range kills {
		round, end := context.WithCancel(ctx)
		ended := make(chan error, 1)
		refused, visits := s.refused.Load(), s.visits
		go func() { ended <- s.run(round, c) }()
		var rss, used int
		for deadline := time.Now().Add(4*time.Second + rand.N(4*time.Second)); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
			rss = max(rss, infoNumber(t, c, "Memory", "used_memory_rss"))
			used = max(used, infoNumber(t, c, "Memory", "used_memory"))
		}
		pressure := infoNumber(t, c, "Memory", "memory_pressure")
		joined, dropped := infoNumber(t, c, "Stats", "joined_hits"), infoNumber(t, c, "Stats", "dropped_captcha_keys")
		p.kill()
		end()
		must(<-ended)
		t.Logf("life %d: %d refused, %d joined, %d dropped, %d visits; at most %.1f MB used and %.1f MB resident",
			life, s.refused.Load()-refused, joined, dropped, s.visits-visits, float64(used)/(1<<20), float64(rss)/(1<<20))
		if rss > mostRSS || used > mostUsed || pressure != 1 || s.refused.Load() == refused || s.visits == visits {
			t.Fatalf("want at most %d bytes used and %d resident, with refusals, visits and pressure (%d)", mostUsed, mostRSS, pressure)
		}
		c = p.start(8)
		s.checkFloodKeys(t, c)
	}

	for pass := 0; s.blocked < len(s.takes) || s.visitors.acknowledged <= hardFrom; pass++ {
		if pass > callerLimit {
			t.Fatalf("only %d of %d callers reached their limit", s.blocked, len(s.takes))
		}
		must(s.flood(ctx, c))
		must(s.call(ctx, c))
		must(s.visit(ctx, c))
	}
}

// The server has the lower priority, so its wheel falls behind the keys that fall due.
func TestShortLivedKeysNeverFillTheMemory(t *testing.T) {
	const connections, pipeline, total = 400, 512, 2_000_000 // several times what would fit
	p := newProcess(t, []string{oracle.Program(t, "nice"), "-n", "10"}, "--maxmemory", "64mb")
	c := p.start(connections)
	var sets atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	for range connections {
		group.Go(func() error {
			for ctx.Err() == nil && sets.Load() < total {
				pipe, last := c.Pipeline(), sets.Add(pipeline)
				for n := last - pipeline; n < last; n++ {
					pipe.Set(ctx, "short:"+strconv.FormatInt(n, 10), "a value of forty bytes, as a session has", 100*time.Millisecond)
				}
				if _, err := pipe.Exec(ctx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatalf("after %d SETs: %v", sets.Load(), err)
	}
}
