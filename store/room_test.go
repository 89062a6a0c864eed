package store

import (
	"strconv"
	"testing"
)

// cacheAtTheLimit fills a store with a limiter and with cache entries that share one shard, which it returns.
func (f *fixture) cacheAtTheLimit() (shard int) {
	f.set("quota", singleLeaky, []byte{1})
	for i := range 100 {
		shard = f.set("{cache}"+strconv.Itoa(i), String, make([]byte, 500))
	}
	f.memory.SetLimit(f.memory.Used(), VolatileLRU)
	return shard
}

func (f *fixture) set(name string, kind Kind, value []byte) (shard int) {
	err := f.run(func(tx *Tx, keys []*Key) error {
		shard = keys[0].shardNumber()
		keys[0].Set(kind, value, tx.Millis()+60_000)
		return nil
	}, name)
	if err != nil {
		f.t.Fatal(err)
	}
	return shard
}

func TestNoLimiterIsEvictedForAShardThatIsBusyForAMoment(t *testing.T) {
	f := newFixture(t)
	release, attempts := f.hold(f.cacheAtTheLimit()), 0
	err := f.run(func(_ *Tx, keys []*Key) error {
		if attempts++; attempts == 2 {
			release()
		}
		keys[0].Set(String, make([]byte, 500), 0)
		return nil
	}, "new")
	if attempts < 2 {
		release()
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = f.run(func(_ *Tx, keys []*Key) error { // a read does not fail
		if !keys[0].Exists() {
			t.Error("the quota was evicted")
		}
		return nil
	}, "quota")
}

func TestEvictionGoesOnWhileAShardStaysBusy(t *testing.T) {
	f := newFixture(t)
	for i := range 100 {
		f.set("{limiters}"+strconv.Itoa(i), singleLeaky, []byte{1})
	}
	defer f.hold(f.cacheAtTheLimit())()
	f.set("new", String, make([]byte, 500))
	if f.memory.Evicted() == 0 {
		t.Error("nothing was evicted")
	}
}

func TestPendingCountsTheValuesThatAreKeptForUndo(t *testing.T) {
	const size, rounds = 100_000, 10
	f := newFixture(t)
	pending := func(change func(*Key)) (bytes int) {
		_ = f.run(func(tx *Tx, keys []*Key) error { // a failure shows in the bytes
			for range rounds {
				change(keys[0])
			}
			_, bytes = tx.Pending()
			return nil
		}, "key")
		return bytes
	}
	if got := pending(func(k *Key) { k.Set(String, make([]byte, size), 0) }); got < (2*rounds-1)*size {
		t.Errorf("%d bytes are pending after overwrites, which is less than their effects and old values", got)
	}
	if got := pending(func(k *Key) { k.Delete() }); got == 0 || got > size/10 {
		t.Errorf("%d bytes are pending after a delete", got)
	}
}

func TestTokensMakeWayWhereverTheirShareEnds(t *testing.T) {
	for share := int64(1000); share < 1064; share++ {
		f := newFixture(t)
		f.set("ballast", String, make([]byte, 2*shares*share))
		f.memory.SetLimit(shares*share, NoEviction)
		for i := range 50 {
			f.set(tokenPrefix+strconv.Itoa(i), String, []byte("x"))
		}
		if f.memory.Pressure().Dropped == 0 {
			t.Fatalf("no token was dropped from a share of %d bytes", share)
		}
	}
}
