package replica

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/internal/clock"
	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/persist/snapshot"
	"seep/store"
	"seep/timerwheel"
)

// bench is a leader, and a log that commits what the test says.
type bench struct {
	*testing.T
	options Options
	source  *clock.Manual
	leader  *Replica
	store   *store.Store
	journal *Journal
	term    uint64
	log     []*pb.Entry
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, source: clock.NewManual(time.Unix(1000, 0))}
	wheel := timerwheel.New(func() time.Duration { return 0 })
	b.options = Options{Dir: disktest.Dir(t, nil), Clock: b.source, Memory: new(store.Memory), Wheel: wheel, Format: func() int { return store.Format }}
	b.elect(b.follower("", nil), clock.Instant(1000*time.Second))
	return b
}

func (b *bench) follower(snapshot string, entries []*pb.Entry) *Replica {
	b.Helper()
	r := New(b.options)
	b.Cleanup(r.Close)
	disktest.Must(b, r.Restore(snapshot, entries))
	return r
}

func (b *bench) elect(r *Replica, now clock.Instant) {
	b.term++
	b.leader, b.journal = r, NewJournal(func() {})
	b.store = r.Lead(b.journal, now)
}

// edit runs a transaction on one key, as of the given time.
func (b *bench) edit(now clock.Reading, name string, edit func(*store.Key)) (store.Position, error) {
	var tx store.Tx
	k := tx.Key(0, []byte(name))
	return tx.Run(b.store, now, func() error { edit(k); return nil })
}

// extend appends to a value, which replays only onto exactly the value that it had.
func extend(text string) func(*store.Key) {
	return func(k *store.Key) {
		if old, _ := k.Get(store.String); old != nil {
			k.Splice(len(old), 0, []byte(text))
		} else {
			k.Set(store.String, []byte(text), 0)
		}
	}
}

func (b *bench) write(name string, edit func(*store.Key)) store.Position {
	b.Helper()
	position, err := b.edit(b.store.Now(), name, edit)
	disktest.Must(b, err)
	return position
}

func (b *bench) commit(entries [][]byte) {
	for _, data := range entries {
		e := &pb.Entry{Term: new(b.term), Index: new(uint64(len(b.log) + 1)), Data: data}
		b.log = append(b.log, e)
		b.journal.Committed(e)
	}
}

func contents(r *Replica) map[string]string {
	all := make(map[string]string)
	var tx store.Tx
	tx.DeclareAll()
	var names []string
	read := func() error {
		for cursor := store.Cursor(0); cursor < store.End; {
			cursor = tx.Scan(0, cursor, 100, func(name []byte, _ store.Kind) { names = append(names, string(name)) })
		}
		for _, name := range names {
			value, _ := tx.Key(0, []byte(name)).Get(store.String)
			all[name] = string(value)
		}
		return nil
	}
	_, _ = tx.Run(r.store, clock.Reading{}, read)
	return all
}

func (b *bench) wantContents(r *Replica, want map[string]string) {
	b.Helper()
	if got := contents(r); !maps.Equal(got, want) {
		b.Errorf("got %.40v, want %.40v", got, want)
	}
}

func TestReadNeedsAnEntryProposedAfterIt(t *testing.T) {
	b := newBench(t)
	write := b.write("k", extend("a"))
	proposed := b.journal.Seal()
	read := b.write("k", func(*store.Key) {})
	b.commit(proposed)
	b.journal.Abandon()
	if err := b.journal.Wait(write); err != nil {
		t.Errorf("the committed write got %v", err)
	}
	if err := b.journal.Wait(read); !errors.Is(err, ErrUncertain) {
		t.Errorf("the read got %v, though another node may have led by then", err)
	}
	if _, err := b.edit(b.store.Now(), "k", extend("b")); !errors.Is(err, store.ErrClosed) {
		t.Errorf("a write after the spell got %v", err)
	}
}

func TestWhatWasSeenToExpireStaysGone(t *testing.T) {
	b := newBench(t)
	b.write("k", func(k *store.Key) { k.Set(store.String, []byte("v"), b.store.Now().Now.Milli()+10) })
	b.source.Advance(10 * time.Millisecond)
	b.write("k", func(*store.Key) {})
	b.commit(b.journal.Seal())
	b.elect(b.follower("", b.log), 0)
	b.wantContents(b.leader, map[string]string{})
}

func TestFollowerSettlesOnlyWhatNoLaterRecordNeeds(t *testing.T) {
	b := newBench(t)
	early := b.store.Now()
	b.write("k", func(k *store.Key) { k.Set(store.String, []byte("a"), early.Now.Milli()+10) })
	b.source.Advance(time.Second)
	b.write("other", extend("x"))
	b.commit(b.journal.Seal())
	// A session that read the clock a while ago still finds the key.
	_, err := b.edit(early, "k", extend("b"))
	disktest.Must(t, err)
	b.leader.LogTime()
	b.commit(b.journal.Seal())
	// After LogTime it must not.
	_, err = b.edit(early, "k", extend("c"))
	disktest.Must(t, err)
	b.commit(b.journal.Seal())
	b.wantContents(b.follower("", b.log), map[string]string{"k": "c", "other": "x"})
}

func TestHugeBatchIsAppliedWholeOrNotAtAll(t *testing.T) {
	b := newBench(t)
	huge := strings.Repeat("x", 3*MaxEntry)
	b.write("first", extend(huge))
	b.commit(b.journal.Seal())
	b.write("second", extend(huge))
	b.commit(b.journal.Seal()[:2])
	next := b.follower("", b.log)
	if _, err := next.Save(t.Context(), "half", 0); !errors.Is(err, ErrNotNow) {
		t.Errorf("a snapshot in the middle of a batch got %v", err)
	}
	b.elect(next, 0)
	b.write("third", extend("small"))
	b.commit(b.journal.Seal())
	b.wantContents(b.follower("", b.log), map[string]string{"first": huge, "third": "small"})
}

func TestBacklogIsBounded(t *testing.T) {
	j, effects := NewJournal(func() {}), make([]byte, maxBacklog/4)
	for i := range 5 {
		if _, err := j.Commit(0, effects); (err != nil) != (i == 4) {
			t.Fatalf("write %d got %v", i, err)
		}
	}
	if _, err := j.Commit(0, nil); err != nil {
		t.Errorf("a read got %v", err)
	}
}

func TestDrainedLeaderFollowsWithItsKeys(t *testing.T) {
	b := newBench(t)
	old, position := b.leader, b.write("k", extend("a"))
	old.Drain()
	if _, err := b.edit(b.store.Now(), "k", extend("!")); !errors.Is(err, store.ErrClosed) || b.journal.Drained() {
		t.Errorf("a write while it drains got %v, and Drained is %v", err, b.journal.Drained())
	}
	b.commit(b.journal.Seal())
	if err := b.store.Wait(position); err != nil || !b.journal.Drained() {
		t.Errorf("the write before it got %v, and Drained is %v", err, b.journal.Drained())
	}
	known := len(b.log)
	b.elect(b.follower("", b.log), 0)
	b.write("k", extend("b"))
	b.commit(b.journal.Seal())
	_, err := old.Apply(b.log[known:])
	disktest.Must(t, err)
	b.wantContents(old, map[string]string{"k": "ab"})
}

func TestLeadersSnapshotIsTheStateAfterOneEntry(t *testing.T) {
	b := newBench(t)
	saved := make(chan uint64)
	go func() {
		index, err := b.leader.Save(t.Context(), "snapshot", 0)
		if err != nil {
			t.Error(err)
		}
		saved <- index
	}()
	var index uint64
	for i := 0; index == 0 && !t.Failed(); i++ {
		if b.write(fmt.Sprint("k", i%500), extend("x")); i%7 == 0 {
			b.commit(b.journal.Seal())
		}
		select {
		case index = <-saved:
		default:
			runtime.Gosched()
		}
	}
	b.commit(b.journal.Seal())
	b.wantContents(b.follower("snapshot", nil), contents(b.follower("", b.log[:index])))
	b.wantContents(b.follower("snapshot", b.log[index:]), contents(b.leader))
}

func TestSnapshotHasTheFormatOfAllThatItHolds(t *testing.T) {
	b := newBench(t)
	r := b.follower("", nil)
	r.Format = func() int { return 1 }
	_, err := r.Save(t.Context(), "old", 0)
	disktest.Must(t, err)
	_, err = snapshot.Open(r.Dir, "old", 1)
	disktest.Must(t, err)

	rising := 0
	r.Format = func() int { rising++; return rising }
	if _, err := r.Save(t.Context(), "mixed", 0); !errors.Is(err, ErrNotNow) {
		t.Errorf("a snapshot during which the format rose gave %v", err)
	}

	r.Format = func() int { return 2 }
	_, err = r.Save(t.Context(), "new", 0)
	disktest.Must(t, err)
	if _, err := snapshot.Open(r.Dir, "new", 1); !errors.Is(err, disk.ErrNewer) {
		t.Errorf("reading a snapshot of format 2 as format 1 gave %v", err)
	}
}

func FuzzApply(f *testing.F) {
	j := NewJournal(func() {})
	_, _ = j.Commit(5, []byte("\x01\x00\x00\x01k\x01\x00\x01v"))
	f.Add([]byte{kindPiece}, j.Seal()[0])
	f.Add(Roster(nil), []byte{kindBatch})
	f.Fuzz(func(t *testing.T, first, second []byte) {
		memory := new(store.Memory)
		r := New(Options{Clock: clock.System, Memory: memory})
		_, _ = r.Apply([]*pb.Entry{{Data: first}, {Data: second}})
		if r.Close(); memory.Used() != 0 {
			t.Errorf("%d bytes are still counted", memory.Used())
		}
	})
}
