package commands_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"seep/test/oracle"
	"seep/test/seeptest"
)

func startMonitor(t *testing.T, s *seeptest.Server) *oracle.Client {
	m := oracle.Dial(t, s.Addr, 2)
	m.Expect("MONITOR", "OK")
	return m
}

func TestCredentialsAreNeverShown(t *testing.T) {
	s := seeptest.Start(t, "--slowlog-log-slower-than", "0", "--slowlog-max-len", "1000", "--loglevel", "debug")
	m, c := startMonitor(t, s), oracle.Dial(t, s.Addr, 2)
	for _, request := range []string{
		"AUTH hunter2", "aUtH default hunter2", "AUTH hunter2 hunter2 hunter2", "AUTHH hunter2", "hunter2",
		"HELLO 2 AUTH default hunter2", "hello 2 setname n auth hunter2 hunter2 hunter2", "HELLO 2 AUTH hunter2", "HELLO AUTH default hunter2",
		"HELLO hunter2", "HELLO 2 hunter2", "HELLO 9 AUTH default hunter2", "HELLO 2 SETNAME AUTH default hunter2", "HELLO 2 AUTH SETNAME hunter2",
		"CONFIG SET requirepass hunter2 hunter2", "CONFIG SET masterauth hunter2", "CONFIG SET hunter2 requirepass", "CONFIG SET requirepass=hunter2",
		"CONFIG SET timeout requirepass hunter2", "CONFIG SET timeout requirepass hunter2 hunter2", "CONFIG SETT requirepass hunter2",
		"COMMAND GETKEYS AUTH hunter2", "COMMAND GETKEYS MIGRATE h 1 k 0 1 AUTH hunter2", "ACL SETUSER default >hunter2",
		"config set timeout 0 RequirePass hunter2", "CONFIG SET requirepass hunter2", "CONFIG GET requirepass", "AUTH hunter2",
	} {
		for _, wrapped := range []string{request, "MULTI", request, "EXEC"} {
			c.Do(strings.Fields(wrapped)...)
		}
	}
	c.Expect("ECHO end", `"end"`)
	var lines string
	for !strings.HasSuffix(lines, `"ECHO" "end"`) {
		lines += "\n" + m.Read().Text
	}
	slow := c.Do("SLOWLOG", "GET", "-1").String()
	for where, text := range map[string]string{"MONITOR": lines, "SLOWLOG": slow, "INFO": c.Do("INFO", "everything").Text, "the log": s.Log()} {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s has the password:\n%s", where, text)
		}
	}
	for _, want := range []string{
		`] "aUtH" "(redacted)" "(redacted)"`, `] "HELLO" "2" "AUTH" "(redacted)" "(redacted)"`,
		`["config", "set", "timeout", "0", "RequirePass", "(redacted)"]`, `["EXEC", "CONFIG SET requirepass (redacted)"]`,
	} {
		if !strings.Contains(lines+slow, want) {
			t.Errorf("nothing shows %s", want)
		}
	}
}

func TestAMonitorThatDoesNotReadIsDropped(t *testing.T) {
	s := seeptest.Start(t, "--appendonly", "no")
	startMonitor(t, s)
	reader, c := startMonitor(t, s), oracle.Dial(t, s.Addr, 2)
	// The lines are four times as long as this, and 64 MB in all.
	const warning, rounds, perRound = "closing a MONITOR client", 4, 64
	pipeline := strings.Repeat(oracle.Encode("EXISTS", strings.Repeat("\x01", 64<<10)), perRound)
	for range rounds {
		c.Send(pipeline)
		for range perRound {
			c.ExpectNext("0")
		}
		for range perRound {
			if line := reader.Read().Text; !strings.HasSuffix(line, `\x01"`) {
				t.Fatalf("the monitor that reads got %.80q", line)
			}
		}
	}
	if got := strings.Count(s.Log(), warning); got != 1 {
		t.Fatalf("%d monitors were dropped, want 1", got)
	}
	reader.Expect("RESET", "RESET")
	for strings.Contains(c.Do("CLIENT", "LIST").Text, "flags=O") { // until its connection has ended
		time.Sleep(time.Millisecond)
	}
}

func TestMonitorsComeAndGoUnderLoad(t *testing.T) {
	const clients, calls = 4, 300
	s := seeptest.Start(t, "--appendonly", "no", "--slowlog-log-slower-than", "0")
	steady, operator := startMonitor(t, s), s.Client(2)
	var running sync.WaitGroup
	for i := range clients {
		running.Go(func() {
			c := s.Client(2)
			for n := range calls {
				if err := c.Set(t.Context(), strconv.Itoa(i), n, 0).Err(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 20 {
		startMonitor(t, s).Send("RESET\r\nMONITOR\r\nQUIT\r\n")
		operator.SlowLogGet(t.Context(), -1)
		operator.Info(t.Context(), "all")
	}
	running.Wait()

	var next [clients]int
	for seen := 0; seen < clients*calls; {
		var client, n int
		_, words, _ := strings.Cut(steady.Read().Text, "] ")
		if _, err := fmt.Sscanf(words, `"set" "%d" "%d"`, &client, &n); err != nil {
			continue
		}
		if n != next[client] {
			t.Fatalf("client %d: got call %d, want %d", client, n, next[client])
		}
		next[client], seen = n+1, seen+1
	}
}

func TestMonitorShortensBigArguments(t *testing.T) {
	s := seeptest.Start(t, "--appendonly", "no")
	m, big := startMonitor(t, s), strings.Repeat("x", 64<<10)
	oracle.Dial(t, s.Addr, 2).Do("SET", "k", big+"tail")
	if line := m.Read().Text; !strings.HasSuffix(line, `"SET" "k" "`+big+`... (4 more bytes)"`) {
		t.Errorf("the line ends in %q", line[len(line)-40:])
	}
}

func TestMonitorNamesAUnixSocket(t *testing.T) {
	dir, err := os.MkdirTemp("", "seep") //nolint:usetesting // the path of a socket has to be short
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "socket")
	m := startMonitor(t, seeptest.Start(t, "--unixsocket", path))
	conn, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	oracle.Over(t, conn).Expect("PING", "PONG")
	m.ExpectNext(fmt.Sprintf(`(status) "%d.000000 [0 unix:%s] \"PING\""`, seeptest.Epoch.Unix(), path))
}

func TestMemoryUsageAddsUpToUsedMemory(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t, "--appendonly", "no").Addr, 2)
	const fill = `for i = 1, 2000 do
		redis.call('SET', '{a}string' .. i, ('x'):rep(i % 200))
		redis.call('RATE.TAKE', '{a}rate' .. i, 10, 60)
		redis.call('ZADD', '{a}sorted' .. i % 3, i, 'member' .. i)
		redis.call('HSET', '{a}hash' .. i % 200, i, 'value')
	end
	redis.call('SETRANGE', '{a}big', 100000, 'x')
	local sum = 0
	for _, key in ipairs(redis.call('KEYS', '*')) do sum = sum + redis.call('MEMORY', 'USAGE', key) end
	return sum`
	reply := c.Do("EVAL", fill, "0")
	sum, _ := strconv.Atoi(reply.String())
	if used := c.Info("used_memory"); sum > used || sum < used*9/10 {
		t.Errorf("the keys take %s bytes, and used_memory is %d", reply, used)
	}
}

func TestInfoCountsBytes(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t).Addr, 2)
	c.Expect("CONFIG RESETSTAT", "OK")
	c.Expect("PING", "PONG")
	info := c.Do("INFO", "stats").Text
	want := fmt.Sprintf("total_net_input_bytes:%d\r\ntotal_net_output_bytes:%d\r\n",
		len(oracle.Encode("PING")+oracle.Encode("INFO", "stats")), len("+OK\r\n+PONG\r\n"))
	if !strings.Contains(info, want) {
		t.Errorf("got %q, want %q in it", info, want)
	}
}

func TestUsedMemoryCountsAFewSmallKeys(t *testing.T) {
	c := oracle.Dial(t, seeptest.Start(t).Addr, 2)
	used := func() (bytes int) {
		_, _ = fmt.Sscanf(c.Do("INFO", "memory").Text, "# Memory\r\nused_memory:%d", &bytes)
		return bytes
	}
	c.Expect("MSET a 1 b 2", "OK")
	each, _ := strconv.Atoi(c.Do("MEMORY", "USAGE", "a").String())
	two := used()
	c.Expect("DEL a", "1")
	if one := used(); each == 0 || one < each || two <= one {
		t.Errorf("a key takes %d bytes, and used_memory is %d for one and %d for two", each, one, two)
	}
}

func TestInfoTellsTheRates(t *testing.T) {
	s := seeptest.Start(t)
	c := oracle.Dial(t, s.Addr, 2)
	expect := func(when, want string) {
		t.Helper()
		var got []string
		for line := range strings.Lines(c.Do("INFO", "stats").Text) {
			if rate, ok := strings.CutPrefix(line, "instantaneous_"); ok {
				got = append(got, strings.TrimSpace(rate))
			}
		}
		if got := strings.Join(got, " "); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", when, got, want)
		}
	}
	ping := func(times int) {
		c.Send(strings.Repeat("PING\r\n", times))
		for range times {
			c.ExpectNext("PONG")
		}
	}
	ping(2048)
	s.Advance(2 * time.Second)
	expect("after a late measurement", "ops_per_sec:1024 input_kbps:6.00 output_kbps:7.00")
	s.Advance(time.Second)
	expect("after only an INFO", "ops_per_sec:1 ")
	c.Expect("CONFIG RESETSTAT", "OK")
	expect("after a reset", "ops_per_sec:0 input_kbps:0.00 output_kbps:0.00")
	ping(8)
	s.Advance(time.Second)
	expect("a second later", "ops_per_sec:10 ") // with CONFIG and INFO
}

func TestAScriptThatRunsAgainLogsOnce(t *testing.T) {
	s := seeptest.Start(t)
	const script = "redis.log(redis.LOG_WARNING, 'first') redis.call('DBSIZE') redis.log(redis.LOG_WARNING, 'second')"
	oracle.Dial(t, s.Addr, 2).Do("EVAL", script, "0")
	if log := s.Log(); strings.Count(log, "text=first") != 1 || strings.Count(log, "text=second") != 1 {
		t.Errorf("the log is\n%s", log)
	}
}
