package relay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/varint"
)

// fake is a cluster whose nodes do as a test says.
type fake struct {
	leader   func(group int) (Peer, error)
	patience time.Duration
}

func (fake) Group(int) int                    { return 0 }
func (fake) FirstSlot(int) int                { return 0 }
func (fake) Require(int) error                { return errors.New("format 1") }
func (fake) Others() []Peer                   { return nil }
func (f fake) Leader(group int) (Peer, error) { return f.leader(group) }
func (f fake) Patience() time.Duration        { return f.patience }

type node struct {
	answer func([]Request) (answer []byte, sent bool)
}

func (n *node) Send(data []byte) func() ([]byte, bool) {
	var b Batch
	if !b.Parse(data, 1) {
		panic("malformed batch")
	}
	return func() ([]byte, bool) { return n.answer(b.Requests) }
}

func named(group int, name string) Request {
	return Request{Group: group, Proto: 2, Commands: []resp.Request{{[]byte(name)}}}
}

func deliver(q *Queue, network Network) (replies []string) {
	q.Deliver(network, Watch{}, func(reply []byte) { replies = append(replies, string(reply)) })
	return replies
}

func TestOrderAndAtMostOnceUnderFaults(t *testing.T) {
	const groups, requests = 3, 30
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var ran [groups][]string
		flaky := func(batch []Request) (answer []byte, sent bool) {
			if random.IntN(8) == 0 {
				return nil, false
			}
			var refused [groups]bool
			for _, e := range batch {
				if refused[e.Group] = refused[e.Group] || random.IntN(10) == 0; refused[e.Group] {
					answer = AppendAnswer(answer, NotRun, nil)
					continue
				}
				ran[e.Group] = append(ran[e.Group], string(e.Commands[0][0]))
				outcome := []Outcome{Unknown, Done, Done, Done}[random.IntN(4)]
				answer = AppendAnswer(answer, outcome, fmt.Appendf(nil, "%s %d", e.Commands[0][0], len(ran[e.Group])))
			}
			return answer[:len(answer)*min(random.IntN(8), 1)], true
		}
		peers := []Peer{nil, &node{flaky}, &node{flaky}}
		q, network := &Queue{Local: &node{flaky}}, fake{func(int) (Peer, error) { return peers[random.IntN(3)], nil }, time.Minute}
		var names []string // "true:" starts a read, and "false:" a write
		for i := range requests {
			reads := random.IntN(2) == 0
			names = append(names, fmt.Sprintf("%v:%02d", reads, i))
			q.Add(named(i%groups, names[i]), reads)
		}
		for i, reply := range deliver(q, network) {
			log := ran[i%groups]
			if first := slices.Index(log, names[i]); names[i][0] == 'f' && slices.Contains(log[first+1:], names[i]) {
				t.Fatalf("seed %d: %s ran twice in %q", seed, names[i], log)
			}
			if reply == string(replyUnknown) {
				continue
			}
			var name string
			var place int
			if _, err := fmt.Sscan(reply, &name, &place); err != nil || name != names[i] {
				t.Fatalf("seed %d: %s got %q", seed, names[i], reply)
			}
			// The run that was reported came after all earlier writes, and before all later ones.
			for j, other := range log {
				if other[0] == 'f' && other != name && (other[len(other)-2:] < name[len(name)-2:]) != (j < place) {
					t.Fatalf("seed %d: %s was out of order in %q", seed, reply, log)
				}
			}
		}
	}
}

func TestOneBatchForEachLeader(t *testing.T) {
	batches := 0
	echo := func(batch []Request) (answer []byte, sent bool) {
		batches++
		for _, e := range batch {
			answer = AppendAnswer(answer, Done, e.Commands[0][0])
		}
		return answer, true
	}
	peers := []Peer{nil, &node{echo}, &node{echo}}
	q, network := &Queue{Local: &node{echo}}, fake{leader: func(group int) (Peer, error) { return peers[group%3], nil }}
	want := strings.Split("abcdefghijklmnop", "")
	for group, name := range want {
		q.Add(named(group, name), false)
	}
	if got := deliver(q, network); !slices.Equal(got, want) || batches != len(peers) {
		t.Errorf("got %q in %d batches", got, batches)
	}
}

func TestGivingUp(t *testing.T) {
	unreachable := &node{func([]Request) ([]byte, bool) { return nil, false }}
	q, network := new(Queue), fake{leader: func(group int) (Peer, error) {
		if group == 0 {
			return nil, errcode.ClusterDown.New("no leader")
		}
		return unreachable, nil
	}}
	q.Add(named(1, "a"), false)
	q.Add(named(0, "b"), false)
	if got := deliver(q, network); !slices.Equal(got, []string{string(replyUnserved), "-CLUSTERDOWN no leader\r\n"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzBatch(f *testing.F) {
	e := Request{Group: 200, DB: 3, Proto: 3, Commands: []resp.Request{{[]byte("multi")}, {[]byte("get"), {}}}}
	f.Add(e.appendTo(e.appendTo(Watch{7, 1}.appendTo(nil))))
	f.Add(e.appendTo(append(Watch{}.appendTo(Round{9, 2, 40, time.Second}.appendTo(nil)), 3)))
	f.Add(AppendAnswer(nil, Done, []byte("+OK\r\n")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if outcome, reply := readAnswer(new(varint.NewReader(data))); outcome >= outcomes || outcome == Done && len(reply) == 0 {
			t.Errorf("an answer has outcome %d and reply %q", outcome, reply)
		}
		var b, again Batch
		if !b.Parse(data, 16) {
			return
		}
		encoded := b.Watch.appendTo(b.Round.appendTo(nil))
		for _, e := range b.Requests {
			if len(e.Commands) == 0 || slices.ContainsFunc(e.Commands, func(r resp.Request) bool { return len(r) == 0 }) {
				t.Fatalf("a request has nothing to run: %+v", e)
			}
			if b.Round.Stream != 0 {
				encoded = binary.AppendUvarint(encoded, e.Number-b.Round.Answered)
			}
			encoded = e.appendTo(encoded)
		}
		if !again.Parse(encoded, 16) || again.Watch != b.Watch || again.Round != b.Round || !reflect.DeepEqual(again.Requests, b.Requests) {
			t.Errorf("%+v came back as %+v", b, again)
		}
	})
}
