package flood

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
	"seep/test/seeptest"
)

const (
	maxMemory = 2 << 20
	oom       = "(error) OOM ..."
	allowed   = "[1, ..."
	denied    = "[0, ..."
	// day is a period, in seconds, that outlasts every test.
	day = 86400
)

// node is a server with a small maxmemory, and one connection to it.
type node struct {
	*seeptest.Server
	*oracle.Client
	t       *testing.T
	flooded int // keys that fill has tried to make
}

func start(t *testing.T, args ...string) *node {
	t.Helper()
	s := seeptest.Start(t, append([]string{"--maxmemory", strconv.Itoa(maxMemory)}, args...)...)
	return &node{Server: s, Client: oracle.Dial(t, s.Addr, 2), t: t}
}

// numbered returns a command for each number in a range, which takes the place of each #.
func numbered(command string, from, to int) (commands []string) {
	for i := from; i < to; i++ {
		commands = append(commands, strings.ReplaceAll(command, "#", strconv.Itoa(i)))
	}
	return commands
}

// pipe pipelines commands, whose words are split at spaces.
func (n *node) pipe(commands []string) (replies []oracle.Reply) {
	n.t.Helper()
	for chunk := range slices.Chunk(commands, 250) {
		var requests strings.Builder
		for _, command := range chunk {
			requests.WriteString(oracle.Encode(strings.Fields(command)...))
		}
		n.Send(requests.String())
		for range chunk {
			replies = append(replies, n.Read())
		}
	}
	return replies
}

// matches compares as [oracle.Client.Expect] does.
func matches(reply oracle.Reply, want string) bool {
	got := reply.String()
	start, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, start)
}

func count(replies []oracle.Reply, want string) (n int) {
	for _, reply := range replies {
		if matches(reply, want) {
			n++
		}
	}
	return n
}

// check fails the test unless every reply is as wanted.
func (n *node) check(commands []string, replies []oracle.Reply, want string) {
	n.t.Helper()
	if first := slices.IndexFunc(replies, func(r oracle.Reply) bool { return !matches(r, want) }); first >= 0 {
		n.t.Errorf("%d of %d replies are not %s; the first is to %.100s: %v",
			len(replies)-count(replies, want), len(replies), want, commands[first], replies[first])
	}
}

func (n *node) expectAll(commands []string, want string) {
	n.t.Helper()
	n.check(commands, n.pipe(commands), want)
}

// fill sends a command with ever new numbers until only OOM comes back, and returns those that worked.
func (n *node) fill(command string) (accepted []string) {
	n.t.Helper()
	const batch = 500
	for range 1000 {
		commands := numbered(command, n.flooded, n.flooded+batch)
		n.flooded += batch
		before := len(accepted)
		for i, reply := range n.pipe(commands) {
			if reply.Kind != oracle.Error {
				accepted = append(accepted, commands[i])
			} else if !matches(reply, oom) {
				n.t.Fatalf("%s: %v", commands[i], reply)
			}
		}
		if len(accepted) == before {
			return accepted
		}
	}
	n.t.Fatalf("%s never got OOM", command)
	return nil
}

// flood fills the memory with callers who came once.
func (n *node) flood() (accepted []string) {
	n.t.Helper()
	return n.fill(fmt.Sprint("RATE.TAKE flood:# 100 ", day))
}

// floodTwice fills the memory, and then the reserve for keys that grow: the
// flood's callers come again, and a list takes whatever they leave.
func (n *node) floodTwice() {
	n.t.Helper()
	n.Expect("RPUSH ballast first", "1")
	callers := n.flood()
	n.Advance(2 * time.Second)
	n.expectAll(callers, "[1, 100, 98, ...")
	n.fill("RPUSH ballast #")
	n.Expect("SET new 1", oom)
}

func (n *node) number(command string) int {
	n.t.Helper()
	reply := n.Do(strings.Fields(command)...)
	value, err := strconv.Atoi(reply.Text)
	if err != nil {
		n.t.Fatalf("%s: %v", command, reply)
	}
	return value
}

var algorithms = []string{"LEAKY", "SLIDING", "FIXED", "GCRA"}
