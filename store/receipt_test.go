package store

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func (f *fixture) record(r Receipt) error {
	return f.run(func(tx *Tx, keys []*Key) error {
		keys[0].Set(String, fmt.Append(nil, r.Round), 0)
		tx.Attach(&r)
		return nil
	}, "key")
}

func recorded(s *Store, stream uint64, age time.Duration) string {
	replies, complete := s.Receipts(stream, age)
	return fmt.Sprintf("%v %v", replies, complete)
}

func TestReceiptsTravelInRecordsAndSnapshots(t *testing.T) {
	f, round := newFixture(t), uint64(0)
	write := func() {
		round++
		if err := f.record(Receipt{Stream: 7, Round: round, Answered: round - 1, Replies: Replies(nil).Add(round, []byte{byte(round)})}); err != nil {
			t.Fatal(err)
		}
	}
	write()
	restored, replayed := f.restore(write), f.blank()
	f.replay(replayed, new([Shards]Position))
	if err := f.record(Receipt{Stream: 7, Round: round - 1}); !errors.Is(err, ErrOvertaken) {
		t.Errorf("an earlier round: %v", err)
	}
	f.expect("after an earlier round", f.Store, f.content(replayed))
	detached, _ := f.Detach()
	t.Cleanup(detached.Close)
	for name, s := range map[string]*Store{"restored": restored, "replayed": replayed, "detached": detached} {
		if got, want := recorded(s, 7, time.Hour), "map[256:[0] 257:[1]] true"; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAStoreKnowsHowRecentlyItHasForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		write := func(stream uint64, bytes int) {
			if err := f.record(Receipt{Stream: stream, Round: 1, Replies: Replies(nil).Add(0, make([]byte, bytes))}); err != nil {
				t.Fatal(err)
			}
		}
		write(1, 1)
		f.source.Step(48 * time.Hour)
		write(2, 1)
		if got := recorded(f.Store, 1, time.Hour); got != "map[0:[0]] true" {
			t.Errorf("after a step of the wall clock: %s", got)
		}
		time.Sleep(receiptLife)
		write(3, 1)
		if young, old := recorded(f.Store, 1, time.Minute), recorded(f.Store, 1, time.Hour); young != "map[] true" || old != "map[] false" {
			t.Errorf("after their life: %s and %s", young, old)
		}
		for stream := range uint64(20) {
			write(10+stream, 1<<20)
		}
		if bytes := f.receipts.bytes; bytes > MaxReceiptBytes {
			t.Errorf("the receipts take %d bytes", bytes)
		}
		f.records = nil // as if the log were trimmed
		if got := recorded(f.restore(func() {}), 1, time.Second); got != "map[] false" {
			t.Errorf("past the bound, and from a snapshot: %s", got)
		}
	})
}
