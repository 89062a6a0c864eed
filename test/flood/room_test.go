package flood

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAUsedUpQuotaOutlivesACache(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"volatile-lru", "allkeys-lru"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			n := start(t, "--maxmemory-policy", policy)
			var quotas []string
			for _, algorithm := range algorithms {
				quotas = append(quotas, numbered(fmt.Sprint("RATE.TAKE ", algorithm, ":# 5 ", 30*day, " COST 5 ALGO ", algorithm), 0, 50)...)
			}
			n.expectAll(quotas, allowed)
			n.Expect("MCAPTCHA_CACHE.COUNT counter 86400", "OK")
			for first := 0; first < 100_000; first += 1000 {
				n.Advance(time.Second)
				n.expectAll(numbered("SET cache:# "+strings.Repeat("x", 40)+" EX 3600", first, first+1000), "OK")
			}
			if evicted := n.Info("evicted_keys"); evicted < 50_000 {
				t.Fatalf("only %d keys were evicted", evicted)
			}
			n.expectAll(quotas, denied)
			n.Expect("MCAPTCHA_CACHE.GET counter", "1")
		})
	}
}

func TestLimitersAreEvictedOnlyAfterAllElse(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"volatile-lru", "allkeys-lru"} {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			const cached = 20
			n := start(t, "--maxmemory-policy", policy)
			n.Expect(addCaptcha, "OK")
			n.expectAll(numbered("SET cache:# x EX 3600", 0, cached), "OK")
			for first := 0; n.Info("evicted_keys") <= cached; first += 250 {
				n.Advance(time.Second)
				n.pipe(numbered("GET cache:#", 0, cached)) // so they are never the idlest
				n.expectAll(numbered("RATE.TAKE flood:# 1 86400", first, first+250), allowed)
				if t.Failed() || first > maxMemory {
					t.Fatal("no limiter was evicted")
				}
			}
			n.expectAll(numbered("EXISTS cache:#", 0, cached), "0")
			n.Expect(addVisitor, terms(50))
		})
	}
}

func TestWhatIsDueIsReclaimedBeforeAnythingIsRefusedOrEvicted(t *testing.T) {
	t.Parallel()
	for _, short := range []string{"SET short:# x EX 50", "RATE.TAKE short:# 5 50", "RATE.TAKE short:# 5 50 ALGO FIXED"} {
		for _, policy := range []string{"noeviction", "allkeys-lru"} {
			t.Run(short+" "+policy, func(t *testing.T) {
				t.Parallel()
				n := start(t)
				n.expectAll(numbered("SET lasting:# x", 0, 1000), "OK")
				fitted := len(n.fill(short))
				n.Expect("CONFIG SET maxmemory-policy "+policy, "OK")
				n.Clock.Advance(time.Minute) // unlike n.Advance, it does not turn the wheel
				n.expectAll(numbered("SET new:# x", 0, fitted/2), "OK")
				n.expectAll(numbered("EXISTS lasting:#", 0, 1000), "1")
			})
		}
	}
}
