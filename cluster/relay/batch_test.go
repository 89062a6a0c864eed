package relay

import (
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
	leader   func(group int) (Line, error)
	patience time.Duration
}

func (fake) Group(int) int                    { return 0 }
func (fake) FirstSlot(int) int                { return 0 }
func (fake) Others() []Line                   { return nil }
func (f fake) Leader(group int) (Line, error) { return f.leader(group) }
func (f fake) Patience() time.Duration        { return f.patience }

type node struct {
	answer func([]Errand) (answer []byte, sent bool)
}

func (n *node) Send(data []byte) func() ([]byte, bool) {
	var p Parcel
	if !p.Parse(data, 1) {
		panic("malformed parcel")
	}
	return func() ([]byte, bool) { return n.answer(p.Errands) }
}

func named(group int, name string) Errand {
	return Errand{Group: group, Proto: 2, Requests: []resp.Request{{[]byte(name)}}}
}

func deliver(b *Batch) (replies []string) {
	b.Deliver(Watch{}, func(reply []byte) { replies = append(replies, string(reply)) })
	return replies
}

func TestOrderAndAtMostOnceUnderFaults(t *testing.T) {
	const groups, errands = 3, 30
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var ran [groups][]string
		flaky := func(parcel []Errand) (answer []byte, sent bool) {
			if random.IntN(8) == 0 {
				return nil, false
			}
			var refused [groups]bool
			for _, e := range parcel {
				if refused[e.Group] = refused[e.Group] || random.IntN(10) == 0; refused[e.Group] {
					answer = AppendAnswer(answer, NotRun, nil)
					continue
				}
				ran[e.Group] = append(ran[e.Group], string(e.Requests[0][0]))
				outcome := []Outcome{Unknown, Done, Done, Done}[random.IntN(4)]
				answer = AppendAnswer(answer, outcome, fmt.Appendf(nil, "%s %d", e.Requests[0][0], len(ran[e.Group])))
			}
			return answer[:len(answer)*min(random.IntN(8), 1)], true
		}
		lines := []Line{nil, &node{flaky}, &node{flaky}}
		b := &Batch{Local: &node{flaky}, Network: fake{func(int) (Line, error) { return lines[random.IntN(3)], nil }, time.Minute}}
		var names []string // "true:" starts a read, and "false:" a write
		for i := range errands {
			reads := random.IntN(2) == 0
			names = append(names, fmt.Sprintf("%v:%02d", reads, i))
			b.Add(named(i%groups, names[i]), reads)
		}
		for i, reply := range deliver(b) {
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

func TestOneParcelForEachLeader(t *testing.T) {
	parcels := 0
	echo := func(parcel []Errand) (answer []byte, sent bool) {
		parcels++
		for _, e := range parcel {
			answer = AppendAnswer(answer, Done, e.Requests[0][0])
		}
		return answer, true
	}
	lines := []Line{nil, &node{echo}, &node{echo}}
	b := &Batch{Local: &node{echo}, Network: fake{leader: func(group int) (Line, error) { return lines[group%3], nil }}}
	want := strings.Split("abcdefghijklmnop", "")
	for group, name := range want {
		b.Add(named(group, name), false)
	}
	if got := deliver(b); !slices.Equal(got, want) || parcels != len(lines) {
		t.Errorf("got %q in %d parcels", got, parcels)
	}
}

func TestGivingUp(t *testing.T) {
	unreachable := &node{func([]Errand) ([]byte, bool) { return nil, false }}
	b := &Batch{Network: fake{leader: func(group int) (Line, error) {
		if group == 0 {
			return nil, errcode.ClusterDown.New("no leader")
		}
		return unreachable, nil
	}}}
	b.Add(named(1, "a"), false)
	b.Add(named(0, "b"), false)
	if got := deliver(b); !slices.Equal(got, []string{string(replyUnserved), "-CLUSTERDOWN no leader\r\n"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParcel(f *testing.F) {
	e := Errand{Group: 200, DB: 3, Proto: 3, Requests: []resp.Request{{[]byte("multi")}, {[]byte("get"), {}}}}
	f.Add(e.appendTo(e.appendTo(Watch{7, 1}.appendTo(nil))))
	f.Add(AppendAnswer(nil, Done, []byte("+OK\r\n")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if outcome, reply := readAnswer(new(varint.NewReader(data))); outcome >= outcomes || outcome == Done && len(reply) == 0 {
			t.Errorf("an answer has outcome %d and reply %q", outcome, reply)
		}
		var p, again Parcel
		if !p.Parse(data, 16) {
			return
		}
		encoded := p.Watch.appendTo(nil)
		for _, e := range p.Errands {
			if len(e.Requests) == 0 || slices.ContainsFunc(e.Requests, func(r resp.Request) bool { return len(r) == 0 }) {
				t.Fatalf("an errand has nothing to run: %+v", e)
			}
			encoded = e.appendTo(encoded)
		}
		if !again.Parse(encoded, 16) || again.Watch != p.Watch || !reflect.DeepEqual(again.Errands, p.Errands) {
			t.Errorf("%+v came back as %+v", p, again)
		}
	})
}
