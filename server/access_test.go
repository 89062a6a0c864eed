package server_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/test/oracle"
	"seep/test/seeptest"
)

const (
	password  = "hunter2-swordfish"
	noAuth    = "(error) NOAUTH..."
	wrongPass = "(error) WRONGPASS..."
)

func TestWaysToAuthenticate(t *testing.T) {
	s := start(t, "--requirepass", password)
	for command, want := range map[string]string{
		"AUTH ":                 "OK",
		"AUTH default ":         "OK",
		"HELLO 2 AUTH default ": `["server"...`,
		"HELLO 3 AUTH default ": `{"server"...`,
	} {
		c := oracle.Dial(t, s.Addr, 2)
		for _, wrong := range []string{"x", password + "x", password[:len(password)-1], strings.ToUpper(password)} {
			c.Expect(command+wrong, wrongPass)
		}
		c.Expect("AUTH other "+password, wrongPass)
		c.Expect("HELLO 3", noAuth)
		c.Expect("DBSIZE", noAuth)
		c.Expect(command+password, want)
		c.Expect("AUTH wrong", wrongPass)
		c.Expect("DBSIZE", "0")
		c.Expect("RESET", "RESET")
		c.Expect("DBSIZE", noAuth)
	}
}

func TestGoRedisAuthenticates(t *testing.T) {
	s := start(t, "--requirepass", password)
	for _, protocol := range []int{2, 3} {
		for _, user := range []string{"", "default"} {
			for given, want := range map[string]bool{password: true, "wrong": false, "": false} {
				c := redis.NewClient(&redis.Options{Addr: s.Addr, Protocol: protocol, Username: user, Password: given, ReadTimeout: patience})
				if err := c.Incr(t.Context(), "n").Err(); (err == nil) != want {
					t.Errorf("RESP%d, user %q, password %q: %v", protocol, user, given, err)
				}
				must(t, c.Close())
			}
		}
	}
}

func TestNothingElseRunsBeforeAuth(t *testing.T) {
	s := start(t, "--requirepass", password)
	admin, guest := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	admin.Expect("AUTH "+password, "OK")
	refusal := regexp.MustCompile("NOAUTH|wrong number of arguments|unknown subcommand")
	for _, name := range admin.Do("COMMAND", "LIST").Items {
		if slices.Contains([]string{"auth", "hello", "quit", "reset", "cluster|busport"}, name.Text) {
			continue
		}
		for args := strings.Split(name.Text, "|"); len(args) <= 10; args = append(args, "1") {
			got := guest.Do(args...).Text
			if !refusal.MatchString(got) {
				t.Errorf("%q: %s", args, got)
			}
		}
	}
}

func TestLimitsBeforeAuth(t *testing.T) {
	s := start(t, "--requirepass", password)
	long := strings.Repeat("x", 16<<10)
	for request, want := range map[string]string{
		oracle.Encode("ECHO", long):                                   noAuth,
		oracle.Encode("ECHO", long+"x"):                               protocolError + "unauthenticated bulk length",
		oracle.Encode(strings.Fields("DEL 2 3 4 5 6 7 8 9 10")...):    noAuth,
		oracle.Encode(strings.Fields("DEL 2 3 4 5 6 7 8 9 10 11")...): protocolError + "unauthenticated multibulk length",
	} {
		c := oracle.Dial(t, s.Addr, 2)
		c.Send(request)
		c.ExpectNext(want)
	}

	// They are lifted for the very next request.
	c := oracle.Dial(t, s.Addr, 2)
	c.Send(oracle.Encode("AUTH", password) + oracle.Encode("SET", "k", long+long))
	c.ExpectNext("OK", "OK")

	sendUntilClosed(t, dial(t, "tcp", s.Addr), "PING\r\n")
}

func TestDeadlineForAuth(t *testing.T) {
	s := start(t, "--requirepass", password)
	late, inTime := oracle.Dial(t, s.Addr, 2), oracle.Dial(t, s.Addr, 2)
	late.Expect("PING", noAuth)
	inTime.Expect("PING", noAuth)
	s.Advance(9 * time.Second)
	late.Expect("AUTH wrong", wrongPass)
	inTime.Expect("AUTH "+password, "OK")
	s.Advance(time.Second)
	late.ExpectNext(closed)
	s.Advance(time.Hour)
	inTime.Expect("PING", "PONG")
}

func TestChangingThePassword(t *testing.T) {
	s := start(t)
	old := oracle.Dial(t, s.Addr, 2)
	old.Expect("CONFIG SET requirepass "+password, "OK")
	old.Expect("PING", "PONG")
	c := oracle.Dial(t, s.Addr, 2)
	c.Expect("PING", noAuth)
	old.Expect("CONFIG SET requirepass new", "OK")
	c.Expect("AUTH "+password, wrongPass)
	c.Expect("AUTH new", "OK")
}

func TestPasswordIsNeverShown(t *testing.T) {
	p := startProcess(t, "", "--requirepass", password, "--loglevel", "debug")
	c := oracle.Dial(t, p.addr, 2)
	var shown strings.Builder
	for _, command := range []string{
		"AUTH *x", "AUTH * *", "AUTH * * *", "HELLO *", "HELLO 3 AUTH *", "HELLO 3 AUTH * *", "HELLO 4 AUTH default *",
		"HELLO 3 AUTH default wrong *", "AUTH *", "CLIENT LIST", "HELLO 3 AUTH default *", "CLIENT INFO",
		"CONFIG SET requirepass *", "CONFIG SET maxmemory *", "CONFIG SET requirepass * port 1", "INFO everything",
	} {
		shown.WriteString(c.Do(strings.Fields(strings.ReplaceAll(command, "*", password))...).String() + "\n")
	}
	for line := range strings.Lines(shown.String() + p.stop(t)) {
		if strings.Contains(line, password) {
			t.Errorf("the password is in %s", line)
		}
	}
}

// socketPath is short, as that of a Unix socket has to be.
func socketPath(t *testing.T) string {
	t.Chdir(t.TempDir())
	return "./seep.sock"
}

func TestUnixSocket(t *testing.T) {
	path := socketPath(t)
	s := start(t, "--port", "0", "--unixsocket", path, "--unixsocketperm", "660", "--requirepass", password)
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode() != fs.ModeSocket|0o660 {
		t.Errorf("the socket has mode %v", info.Mode())
	}
	oracle.Over(t, dial(t, "unix", path)).Expect("PING", noAuth)
	for _, protocol := range []int{2, 3} {
		c := redis.NewClient(&redis.Options{Network: "unix", Addr: path, Protocol: protocol, Password: password, ReadTimeout: patience})
		must(t, c.Incr(t.Context(), "n").Err())
		must(t, c.Close())
	}
	s.Stop()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		t.Errorf("the socket is left behind: %v", err)
	}
}

func TestUnixSocketReplacesOnlyADeadOne(t *testing.T) {
	path := socketPath(t)
	s := start(t)
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	must(t, err)
	expectRefusal(t, s, "already in use", "--unixsocket", path)

	other.SetUnlinkOnClose(false)
	must(t, other.Close())
	s.Restart()
	oracle.Over(t, dial(t, "unix", path)).Expect("PING", "PONG")

	file := filepath.Join(".", "notes")
	must(t, os.WriteFile(file, []byte("kept"), 0o600))
	expectRefusal(t, s, file, "--unixsocket", file)
	if text, _ := os.ReadFile(file); string(text) != "kept" {
		t.Errorf("the file holds %q", text)
	}
}

func TestPortInUse(t *testing.T) {
	_, port, _ := net.SplitHostPort(start(t).Addr)
	expectRefusal(t, start(t), "port "+port+" is already in use", "--port", port)
}

func TestNothingToListenOn(t *testing.T) {
	expectRefusal(t, start(t), "nothing to listen on", "--port", "0")
}

func expectRefusal(t *testing.T, s *seeptest.Server, want string, args ...string) {
	t.Helper()
	if err := s.TryRestart(args...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("starting with %q: %v, want %q", args, err, want)
	}
}
