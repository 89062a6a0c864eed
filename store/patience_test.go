package store

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"
)

// hold keeps a shard locked, as a script does, until release is called.
func (f *fixture) hold(shard int) (release func()) {
	f.shards[shard].mu.Lock()
	return f.shards[shard].mu.Unlock
}

// onShards runs an empty transaction.
func (f *fixture) onShards(shards ...int) {
	var tx Tx
	for _, n := range shards {
		tx.DeclareShard(n)
	}
	if _, err := tx.Run(f.Store, f.Now(), func() error { return nil }); err != nil {
		f.t.Error(err)
	}
}

func (f *fixture) awaitAbandoned(shard int) {
	for f.shards[shard].abandoned.Load() == 0 {
		runtime.Gosched()
	}
}

func TestNothingHoldsAShardWhileItWaitsForABusyOne(t *testing.T) {
	const low, busy, high = 3, 100, 200
	for name, work := range map[string]func(*fixture){
		"a transaction": func(f *fixture) { f.onShards(low, busy, high) },
		"a snapshot":    func(f *fixture) { f.restore(func() {}) },
		"the wheel":     func(f *fixture) { f.shards[busy].wake() },
		"a handover": func(f *fixture) {
			unlockAll(f.lockAll(new(allShards()), nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			release := f.hold(busy)
			var working sync.WaitGroup
			working.Go(func() { work(f) })
			f.awaitAbandoned(busy)
			f.onShards(low)
			f.onShards(low, high)
			release()
			working.Wait()
		})
	}
}

func TestABusyShardIsReclaimedOnceItIsFree(t *testing.T) {
	f := newFixture(t)
	shard := 0
	err := f.run(func(tx *Tx, keys []*Key) error {
		shard = keys[0].shardNumber()
		keys[0].Set(String, make([]byte, 500), tx.Millis()+10)
		return nil
	}, "key")
	if err != nil || f.memory.Used() == 0 {
		t.Fatal(err, f.memory.Used())
	}
	release := f.hold(shard)
	f.source.Advance(time.Second)
	f.wheel.Turn()
	release()
	for f.memory.Used() > 0 {
		runtime.Gosched()
	}
}

// Holders that outlast patience make the others start over, in every order.
func TestSlowTransactionsAllGetTheirShards(t *testing.T) {
	f := newFixture(t)
	var counts [4]int // each is guarded by its shard
	const workers, rounds = 6, 15
	var working sync.WaitGroup
	for seed := range uint64(workers) {
		working.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range rounds {
				var tx Tx
				shards := random.Perm(len(counts))[:2]
				tx.DeclareShard(shards[0])
				tx.DeclareShard(shards[1])
				_, _ = tx.Run(f.Store, f.Now(), func() error { // a failure shows in the counts
					first, second := counts[shards[0]], counts[shards[1]]
					time.Sleep(2 * patience)
					counts[shards[0]], counts[shards[1]] = first+1, second+1
					return nil
				})
			}
		})
	}
	working.Wait()
	if sum := counts[0] + counts[1] + counts[2] + counts[3]; sum != 2*workers*rounds {
		t.Errorf("the counts come to %d, want %d", sum, 2*workers*rounds)
	}
}

// Two transactions that each waited long for a shard of the other would stand still until one gave up.
func TestALongWaitHoldsNoHigherShard(t *testing.T) {
	const low, high = 3, 200
	f := newFixture(t)
	release := f.hold(low)
	defer release()
	var slow shardSet
	slow.add(low)
	slow.add(high)
	f.shards[high].mu.Lock()
	held, busy := f.lockSlow(&slow, &f.shards[high], time.Hour, nil)
	unlockAll(held)
	if busy != &f.shards[low] {
		t.Error("the lower shard was not reported busy")
	}
}

func TestSlowTransactionsOnAllShardsTakeTurns(t *testing.T) {
	f := newFixture(t)
	const workers, rounds = 8, 25
	turns := 0 // guarded by any shard
	var working sync.WaitGroup
	for worker := range workers {
		working.Go(func() {
			for round := range rounds {
				f.onShards((worker + round) * 30 % Shards)
				var tx Tx
				tx.DeclareAll()
				_, _ = tx.Run(f.Store, f.Now(), func() error { // a failure shows in the count
					time.Sleep(2 * patience)
					turns++
					return nil
				})
			}
		})
	}
	working.Wait()
	if turns != workers*rounds {
		t.Errorf("%d turns were taken, want %d", turns, workers*rounds)
	}
}
