package flood

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A hit that has no room for its own instant leaks early, never late.
func TestACallerWhoKeepsToTheLimitIsNeverDenied(t *testing.T) {
	t.Parallel()
	const callers, limit, period = 40, 8, 60 // seconds
	underEachPressure(t, func(n *node, press func()) {
		random := rand.New(rand.NewPCG(1, 2))
		hits := make([][]int, callers) // the seconds of each caller's last period
		counted := 0
		for now := 0; now < 4*period; now += 2 {
			for caller := range callers {
				hits[caller] = slices.DeleteFunc(hits[caller], func(at int) bool { return at+period <= now })
				if len(hits[caller]) == limit || random.IntN(3) > 0 {
					continue
				}
				key := fmt.Sprint("caller:", caller)
				replies := n.pipe([]string{"EXISTS " + key, fmt.Sprint("RATE.TAKE ", key, " ", limit, " ", period)})
				switch isNew := matches(replies[0], "0"); {
				case matches(replies[1], allowed):
					hits[caller] = append(hits[caller], now)
					if now > period {
						counted++
					}
				case !isNew || !matches(replies[1], oom):
					n.t.Fatalf("at %d s, after hits at %v, %s got %v", now, hits[caller], key, replies[1])
				}
			}
			if now == period {
				press()
			} else {
				n.Advance(2 * time.Second)
			}
		}
		if counted < callers {
			n.t.Errorf("only %d hits were counted under pressure", counted)
		}
	})
}

func TestALeakyKeyIsExactAgainOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	n := start(t)
	const take = "RATE.TAKE ada 10 100"
	n.Expect(take, "[1, 10, 9, 0, 100000, 0]")
	n.floodTwice()
	n.Expect(take, "[1, 10, 8, 0, 98000, 0]") // it has joined the first hit
	n.Expect("CONFIG SET maxmemory 0", "OK")
	n.Advance(8 * time.Second)
	n.Expect(take, "[1, 10, 7, 0, 100000, 0]")
	n.Advance(90 * time.Second)
	n.Expect(take+" COST 0", "[1, 10, 9, 0, 10000, 0]")
}

func TestRepeatedFloodsTakeNoMoreMemory(t *testing.T) {
	t.Parallel()
	n := start(t)
	callers := n.flood()
	for remaining := 98; remaining > 94; remaining-- {
		n.Advance(2 * time.Second)
		n.expectAll(callers, fmt.Sprintf("[1, 100, %d, ...", remaining))
	}
	if used := n.Info("used_memory"); used > maxMemory+maxMemory/8 {
		t.Errorf("%d bytes are in use, with a cap of %d", used, maxMemory)
	}
	if n.Info("joined_hits") == 0 {
		t.Error("INFO counts no joined hits")
	}
}
