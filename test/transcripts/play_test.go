package transcripts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
)

const firstConnection = "1"

// server is what a transcript is played against.
type server interface {
	addr() string
	// control carries out advance, stepClock and restart.
	control(action, time.Duration)
}

// forEachCase runs a subtest named file/title/protocol for every case.
func forEachCase(t *testing.T, wanted func(*transcript) bool, test func(*testing.T, *transcript, int)) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts found: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			for _, c := range load(t, path) {
				if !wanted(c) {
					continue
				}
				for _, protocol := range c.protocols {
					t.Run(fmt.Sprintf("%s/resp%d", c.title, protocol), func(t *testing.T) {
						t.Parallel()
						test(t, c, protocol)
					})
				}
			}
		})
	}
}

func load(t *testing.T, path string) []*transcript {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := parse(string(text))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return cases
}

// player holds the state of one playing of a transcript.
type player struct {
	t           *testing.T
	server      server
	protocol    int
	connections map[string]*oracle.Client
	current     string
	lastSent    string
	remembered  map[string]string
	mismatches  []string
}

// play returns a description of each reply that was not the one expected.
func play(t *testing.T, c *transcript, srv server, protocol int) []string {
	p := &player{
		t: t, server: srv, protocol: protocol, current: firstConnection,
		connections: map[string]*oracle.Client{}, remembered: map[string]string{},
	}
	for _, s := range c.steps {
		p.take(s)
	}
	return p.mismatches
}

func (p *player) take(s step) {
	switch s.action {
	case turnTo:
		p.current = s.name
	case sendCommand:
		p.lastSent = s.line.text
		p.client().Send(oracle.Encode(p.substitute(s.args)...))
	case sendBytes:
		p.lastSent = s.line.text
		p.client().Send(strings.Join(s.args, ""))
	case expectReply:
		p.expect(s)
	case advance, stepClock:
		p.server.control(s.action, s.duration)
	case restart:
		p.server.control(s.action, s.duration)
		clear(p.connections)
	}
}

func (p *player) client() *oracle.Client {
	if p.connections[p.current] == nil {
		p.connections[p.current] = oracle.Dial(p.t, p.server.addr(), p.protocol)
	}
	return p.connections[p.current]
}

func (p *player) substitute(args []string) []string {
	out := make([]string, len(args))
	for i, arg := range args {
		out[i] = arg
		if value, ok := p.remembered[arg]; ok {
			out[i] = value
		}
	}
	return out
}

func (p *player) expect(s step) {
	reply := p.client().Read()
	if reply.Kind == oracle.Closed {
		delete(p.connections, p.current)
	}
	want, sorted := strings.CutPrefix(s.want[p.protocol], "sorted ")
	if sorted {
		reply = reply.Sorted()
	}
	if !matches(want, reply.String(), p.remembered) {
		p.mismatches = append(p.mismatches, fmt.Sprintf("line %d: %s\n got %s\nwant %s", s.line.number, p.lastSent, reply, want))
	}
}
