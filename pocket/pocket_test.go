package pocket

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestInstantIsNeverLateAndAtMostAGrainEarly(t *testing.T) {
	grains := map[time.Duration]int64{
		time.Millisecond: 1, time.Second: 1, 30 * time.Second: 30, 1000 * time.Second: 1000, 24 * time.Hour: 1000,
	}
	for leak, grain := range grains {
		instants := make(map[int64]bool)
		for now := int64(1_800_000_000_000); now < 1_800_000_003_000; now++ {
			at := Instant(now, leak)
			instants[at] = true
			if early := now + leak.Milliseconds() - at; early < 0 || early >= grain || at <= now {
				t.Fatalf("a hit for %v leaks %d ms early", leak, early)
			}
		}
		if most := 3000/int(grain) + 1; len(instants) > most {
			t.Errorf("3 s of hits for %v take %d instants, want at most %d", leak, len(instants), most)
		}
	}
}

func (c Counter) edited(e Edit) Counter {
	return slices.Replace(c, e.Offset, e.Offset+e.Cut, e.Insert...)
}

func TestCountersDrainThroughTheirPockets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var book Book
	counters := make([]Counter, 3*pageSize)
	pending := make([]map[int64]int64, len(counters))
	for i := range counters {
		counters[i], pending[i] = WithLabel(nil, []byte("label")[:i%6]), make(map[int64]int64)
	}
	change := func(owner Owner, do func(Counter) Edit) {
		book.Remove(counters[owner], owner)
		counters[owner] = counters[owner].edited(do(counters[owner]))
		book.Add(counters[owner], owner)
	}

	const lastHit, end = 100, 110
	for now := range int64(end) {
		for hits := 0; now < lastHit && hits < 1000; hits++ {
			owner, at, n := random.IntN(len(counters)), now+1+random.Int64N(8), 1+random.Int64N(3)
			if random.IntN(4) == 0 && pending[owner][at] >= n {
				n = -n
			}
			pending[owner][at] += n
			change(Owner(owner), func(c Counter) Edit { return c.Add(at, n, nil) })
		}
		for ticket, owner, ok := book.Due(now); ok; ticket, owner, ok = book.Due(now) {
			if counters[owner].Ticket() != ticket {
				t.Fatalf("counter %d is in a pocket that it does not know of", owner)
			}
			change(owner, func(c Counter) Edit { return c.Leak(now) })
		}
		var hits int64
		pockets := make(map[int64]bool)
		for i, c := range counters {
			if hits += c.Count(); c.Len() > 0 {
				pockets[c.Next()] = true
			}
			delete(pending[i], now)
			var want int64
			for _, n := range pending[i] {
				want += n
			}
			if !c.Valid() || c.Count() != want || len(c.Label()) != i%6 {
				t.Fatalf("at %d, counter %d is %x, want a count of %d", now, i, c, want)
			}
		}
		if book.Hits() != hits || book.Pockets() != len(pockets) {
			t.Fatalf("at %d, the book has %d hits in %d pockets, want %d in %d", now, book.Hits(), book.Pockets(), hits, len(pockets))
		}
	}
	if book.Len() != 0 || book.Bytes() != 0 || book.Next() != math.MaxInt64 {
		t.Errorf("the drained book has %d counters in %d bytes", book.Len(), book.Bytes())
	}
}

func FuzzValidCounterDrainsToZero(f *testing.F) {
	f.Add([]byte(First(nil, 5, 3)))
	f.Add([]byte(WithLabel(First(nil, 5, math.MaxInt64), []byte("label"))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c := Counter(slices.Clone(data)); c.Valid() {
			if c = c.edited(c.Leak(MaxInstant)); c.Count() != 0 || c.Len() != 0 {
				t.Errorf("%x drained to %x", data, c)
			}
		}
	})
}
