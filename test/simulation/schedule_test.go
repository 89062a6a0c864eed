package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// kind is what a fault does to its node.
type kind string

const (
	cut      kind = "cut"      // nothing gets from the node to the peer
	mute     kind = "mute"     // nothing gets out
	deafen   kind = "deafen"   // nothing gets in
	isolate  kind = "isolate"  // both
	delay    kind = "delay"    // what it sends takes up to the amount longer
	loss     kind = "loss"     // a third of its packets are lost, and TCP sends them again
	reset    kind = "reset"    // its connections break as the fault ends, and lose what it has sent since the fault began
	pause    kind = "pause"    // its loop, disk and network stand still
	slowDisk kind = "slowdisk" // a sync takes the amount longer
	stop     kind = "stop"     // as by SIGTERM
	kill     kind = "kill"     // as by SIGKILL
	powerCut kind = "powercut" // it falls silent, and may lose what it has not synced
	step     kind = "step"     // its wall clock is wrong by the amount
	drift    kind = "drift"    // both of its clocks gain the amount, little by little

	// No seed has this fault, which Seep cannot survive: a sync does nothing.
	lyingDisk kind = "lyingdisk"
)

var kinds = []kind{cut, mute, deafen, isolate, delay, loss, reset, pause, slowDisk, stop, kill, powerCut, step, drift}

func (k kind) endsProcess() bool { return k == stop || k == kill || k == powerCut }
func (k kind) skewsClock() bool  { return k == step || k == drift }

// fault lasts from at, which counts from the start of the run, for length.
type fault struct {
	at, length time.Duration
	kind       kind
	node, peer int
	amount     time.Duration
}

func (f fault) end() time.Duration          { return f.at + f.length }
func (f fault) covers(t time.Duration) bool { return f.at <= t && t < f.end() }

// schedule is all that decides a run.
type schedule struct {
	seed          uint64 // of the clients' choices, the latencies and crypto/rand
	nodes, groups int
	save          int     // seconds between snapshots, or 0 for none
	faults        []fault // in the order in which they begin
}

// firstFault leaves the time to found the cluster.
const firstFault = 2 * timeout

// newSchedule makes either faults that come one at a time, which the plain port
// has to hide, or a storm of them.
func newSchedule(seed uint64) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{seed: seed, nodes: oneOf(random, 3, 3, 3, 5), groups: oneOf(random, 1, 2), save: oneOf(random, 0, 0, 4)}
	storm, at := seed%2 == 1, firstFault
	if !storm {
		for range 3 {
			f := s.newFault(random, at+upTo(random, timeout))
			s.add(f)
			at = f.end() + recovery
		}
		return s
	}
	for range 5 + random.IntN(8) {
		at += upTo(random, oneOf(random, timeout/10, timeout, 3*timeout))
		f := s.newFault(random, at)
		s.add(f)
		if f.kind.endsProcess() && random.IntN(4) == 0 {
			for f.node = range s.nodes {
				s.add(f)
			}
		}
	}
	return s
}

func (s *schedule) newFault(random *rand.Rand, at time.Duration) fault {
	length := time.Millisecond + upTo(random, oneOf(random, timeout/2, 2*timeout, 5*timeout))
	f := fault{at: at, length: length, kind: oneOf(random, kinds...), node: random.IntN(s.nodes)}
	f.peer = f.node
	switch f.kind {
	case cut:
		f.peer = (f.node + 1 + random.IntN(s.nodes-1)) % s.nodes
	case delay, slowDisk:
		f.amount = upTo(random, oneOf(random, timeout/10, timeout, 4*timeout))
	case reset:
		f.length = time.Millisecond + upTo(random, timeout/10)
	case step:
		f.amount = oneOf(random, -time.Hour, -timeout, timeout, time.Hour)
		f.length += 2 * timeout
	case drift:
		f.amount = oneOf(random, -length, length) / 4
	default:
	}
	return f
}

// add leaves out a fault that would end a process which is not running.
func (s *schedule) add(f fault) {
	down := func(other fault) bool { return other.node == f.node && other.kind.endsProcess() && other.covers(f.at) }
	if !f.kind.endsProcess() || !slices.ContainsFunc(s.faults, down) {
		s.faults = append(s.faults, f)
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// upTo returns whole milliseconds, which read well in a schedule.
func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit))).Truncate(time.Millisecond)
}

// end returns when the last fault is over.
func (s schedule) end() time.Duration {
	end := firstFault
	for _, f := range s.faults {
		end = max(end, f.end())
	}
	return end
}

// find returns a fault of a kind that a node has at some time.
func (s schedule) find(k kind, node int, t time.Duration) (fault, bool) {
	for _, f := range s.faults {
		if f.node == node && f.covers(t) && f.kind == k {
			return f, true
		}
	}
	return fault{}, false
}

func (s schedule) skewsClocks() bool {
	return slices.ContainsFunc(s.faults, func(f fault) bool { return f.kind.skewsClock() })
}

const shapeFormat = "seed %d nodes %d groups %d save %d"

// String gives each fault as its start, length, kind, node, peer and amount.
func (s schedule) String() string {
	text := fmt.Sprintf(shapeFormat, s.seed, s.nodes, s.groups, s.save)
	for _, f := range s.faults {
		text += fmt.Sprintf(";\n%v %v %s %d %d %v", f.at, f.length, f.kind, f.node, f.peer, f.amount)
	}
	return text
}

func parseSchedule(text string) (s schedule, err error) {
	parts := strings.Split(text, ";")
	if _, err := fmt.Sscanf(strings.TrimSpace(parts[0]), shapeFormat, &s.seed, &s.nodes, &s.groups, &s.save); err != nil {
		return s, fmt.Errorf("%q: %w", parts[0], err)
	}
	for _, part := range parts[1:] {
		var f fault
		_, err := fmt.Sscan(part, (*span)(&f.at), (*span)(&f.length), &f.kind, &f.node, &f.peer, (*span)(&f.amount))
		if err != nil {
			return s, fmt.Errorf("%q: %w", part, err)
		}
		known := slices.Contains(kinds, f.kind) || f.kind == lyingDisk
		if !known || f.length <= 0 || min(f.node, f.peer) < 0 || max(f.node, f.peer) >= s.nodes {
			return s, fmt.Errorf("%q has an unknown kind or node, or no length", part)
		}
		s.faults = append(s.faults, f)
	}
	slices.SortStableFunc(s.faults, func(a, b fault) int { return cmp.Compare(a.at, b.at) })
	return s, nil
}

// span is a duration that package fmt can scan.
type span time.Duration

func (s *span) Scan(state fmt.ScanState, _ rune) error {
	word, err := state.Token(true, nil)
	if err != nil {
		return err
	}
	d, err := time.ParseDuration(string(word))
	*s = span(d)
	return err
}

func FuzzAPrintedScheduleReadsBack(f *testing.F) {
	for seed := range uint64(10) {
		f.Add(seed, "seed 1 nodes 3 groups 1 save 0; 1s 2s kill 0 0 0s")
	}
	f.Fuzz(func(t *testing.T, seed uint64, text string) {
		schedules := []schedule{newSchedule(seed)}
		if s, err := parseSchedule(text); err == nil {
			schedules = append(schedules, s)
		}
		for _, want := range schedules {
			if got, err := parseSchedule(want.String()); err != nil || !slices.Equal(got.faults, want.faults) || got.String() != want.String() {
				t.Errorf("%v\nreads back as\n%v\nwith error %v", want, got, err)
			}
		}
	})
}
