package raftlog

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

const (
	testGroups  = 3
	testSegment = 2 << 10
)

// describe shows all of a group that has to survive a restart.
func describe(g *Group) string {
	term, _ := g.Term(g.BaseIndex())
	text := fmt.Sprint(g.State, g.BaseIndex(), term, string(g.Base.GetData()))
	for _, e := range g.Between(g.BaseIndex(), g.last()) {
		text += fmt.Sprintf(" %d.%d:%s", e.GetTerm(), e.GetIndex(), e.Data)
	}
	return text
}

// change returns one of the updates that Raft could make to a group.
func change(random *rand.Rand, number int, g *Group) Update {
	u := Update{Group: number, State: g.State}
	u.State.Offset = time.Duration(random.IntN(9) - 4)
	base := func(index, term uint64) *pb.Snapshot {
		return &pb.Snapshot{Data: []byte{byte(index)}, Metadata: &pb.SnapshotMetadata{Index: &index, Term: &term}}
	}
	next := g.last() + 1
	switch choice := random.IntN(12); {
	case choice == 0: // a snapshot from the leader
		u.State.Term++
		u.State.Commit += 1 + random.Uint64N(6)
		u.Base, u.Reset, next = base(u.State.Commit, u.State.Term), true, u.State.Commit+1
	case choice <= 3 && g.State.Commit > g.BaseIndex(): // one of its own
		term, _ := g.Term(g.State.Commit)
		u.Base = base(g.State.Commit, term)
		return u
	case choice == 4: // a new leader, who lacks some entries
		u.State.Term, u.State.Vote = u.State.Term+1, random.Uint64()
		next -= random.Uint64N(next - g.State.Commit)
	default:
		u.State.Commit += random.Uint64N(next - g.State.Commit)
	}
	for i := range random.Uint64N(4) {
		u.Entries = append(u.Entries, &pb.Entry{Index: new(next + i), Term: new(u.State.Term), Data: fmt.Append(nil, random.Int())})
	}
	return u
}

// TestPowerCuts cuts the power at random steps of many writes, rolls and trims.
// What is read back has to be the state before the write or after it.
func TestPowerCuts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dir := disktest.Dir(t, nil)
	power := disktest.NewPower(t, dir.Path(""), 1)
	var cuts []disktest.Files
	dir.Hook = func(op disk.Op, name string) error {
		if odds := map[disk.Op]int{disk.OpWrite: 60, disk.OpSync: 60}[op]; random.IntN(odds+6) == 0 {
			cuts = append(cuts, power.Cut())
		}
		return power.Hook(op, name)
	}
	log, _, err := Open(dir, 1, testSegment)
	disktest.Must(t, err)
	var model [testGroups]*Group
	for i := range model {
		model[i] = NewGroup()
	}
	states := func(group func(int) *Group) (all []string) {
		for i := range model {
			all = append(all, describe(cmp.Or(group(i), NewGroup())))
		}
		return all
	}
	inModel := func(i int) *Group { return model[i] }
	for step := range 300 {
		before, number := states(inModel), random.IntN(testGroups)
		u := change(random, number, model[number])
		model[number].Apply(u)
		disktest.Must(t, log.Write([]Update{u}))
		if step%50 == 49 {
			disktest.Must(t, log.Close())
			log, _, err = Open(dir, 1, testSegment)
			disktest.Must(t, err)
		}
		for _, files := range cuts {
			survivor, groups, err := Open(disktest.Dir(t, files), 1, testSegment)
			disktest.Must(t, err)
			disktest.Must(t, survivor.Close())
			if got := states(func(i int) *Group { return groups[i] }); !slices.Equal(got, before) && !slices.Equal(got, states(inModel)) {
				t.Fatalf("step %d: read %q, want %q or %q", step, got, before, states(inModel))
			}
		}
		cuts = nil
	}
	if log.Size() > 5*testSegment {
		t.Errorf("the log has %d bytes, in segments of %d", log.Size(), testSegment)
	}
	disktest.Must(t, log.Close())
}

func TestQuietGroupHoldsOut(t *testing.T) {
	log, _, err := Open(disktest.Dir(t, nil), 1, testSegment)
	disktest.Must(t, err)
	index := new(uint64(1))
	disktest.Must(t, log.Write([]Update{{Group: 7, Entries: []*pb.Entry{{Index: index, Data: make([]byte, testSegment)}}}}))
	if got := log.Holdouts(); !slices.Equal(got, []int{7}) {
		t.Errorf("the holdouts are %v, want 7", got)
	}
	disktest.Must(t, log.Write([]Update{{Group: 7, Base: &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: index}}}}))
	if log.Holdouts() != nil || log.Size() >= testSegment {
		t.Errorf("after a snapshot %v hold out, and the log has %d bytes", log.Holdouts(), log.Size())
	}
	disktest.Must(t, log.Close())
}

func FuzzReplay(f *testing.F) {
	random, g := rand.New(rand.NewPCG(1, 2)), NewGroup()
	var frame []byte
	for range 8 {
		u := change(random, 0, g)
		g.Apply(u)
		frame, _ = appendRecord(frame, &u)
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		l, groups := &Log{spans: []span{{last: map[int]uint64{}}}, heads: map[int]Update{}}, map[int]*Group{}
		if l.replay(groups, frame) != nil {
			return
		}
		for _, g := range groups {
			if g.finishReplay() == nil && len(g.entries) > 0 && (!Consecutive(g.entries) || g.entries[0].GetIndex() != g.BaseIndex()+1) {
				t.Fatalf("accepted %s", describe(g))
			}
		}
	})
}
