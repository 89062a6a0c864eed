package cluster_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"seep/test/clustertest"
)

const twoDays = 48 * time.Hour

// blockCaller uses up a limit of a day, and sets a key that shows how much of that day is left.
func (servers trio) blockCaller(t *testing.T) {
	t.Helper()
	servers.await(t, "RATE.TAKE", "caller", 1, 86400)
	servers.await(t, "SET", "day", 1, "EX", 86400)
}

func (servers trio) wantBlocked(t *testing.T, left time.Duration) {
	t.Helper()
	if verdict := servers.await(t, "RATE.TAKE", "caller", 1, 86400); !strings.HasPrefix(fmt.Sprint(verdict), "[0 ") {
		t.Errorf("the blocked caller got %v", verdict)
	}
	if ttl := servers.await(t, "TTL", "day"); ttl != int64(left.Seconds()) {
		t.Errorf("%v s of the day are left, want %v", ttl, left.Seconds())
	}
}

func (servers trio) stop() {
	for _, s := range servers {
		s.Stop()
	}
}

func TestOneWrongClockAtTheStartIsOutvoted(t *testing.T) {
	t.Parallel()
	for _, wrong := range []time.Duration{twoDays, -twoDays} {
		t.Run(wrong.String(), func(t *testing.T) {
			t.Parallel()
			servers := startTrio(t, nil)
			servers.blockCaller(t)
			servers.stop()
			servers.advance(time.Hour)
			servers[0].Clock.Step(wrong)
			for _, s := range servers {
				s.Restart()
			}
			clustertest.Await(t, "the hour to count", func() bool { return servers.await(t, "TTL", "day") != int64(86400) })
			servers[:1].wantBlocked(t, 23*time.Hour)
		})
	}
}

func TestTwoClocksThatDifferAtTheStartGiveTheEarlierTime(t *testing.T) {
	t.Parallel()
	for wrong, left := range map[time.Duration]time.Duration{twoDays: 23 * time.Hour, -twoDays: 24 * time.Hour} {
		t.Run(wrong.String(), func(t *testing.T) {
			t.Parallel()
			servers := startTrio(t, nil, brisk...)
			servers.blockCaller(t)
			servers.stop()
			servers.advance(time.Hour)
			servers[0].Clock.Step(wrong)
			servers[0].Restart()
			servers[1].Restart()
			servers[:1].wantBlocked(t, left)

			servers[2].Restart()
			clustertest.Await(t, "the third clock to decide", func() bool { return servers.await(t, "TTL", "day") != int64(86400) })
			servers.wantBlocked(t, 23*time.Hour)
		})
	}
}

func TestAStepForwardCountsOnceAMajorityHasMadeIt(t *testing.T) {
	t.Parallel()
	servers := startTrio(t, nil, brisk...)
	servers.blockCaller(t)
	servers[0].Clock.Step(twoDays)
	servers.wantBlocked(t, 24*time.Hour)

	// Two clocks have now gone at least an hour forward, and only one any further.
	servers[1].Clock.Step(time.Hour)
	clustertest.Await(t, "the step to count", func() bool { return servers.await(t, "TTL", "day") != int64(86400) })
	servers.wantBlocked(t, 23*time.Hour)

	servers[1].Clock.Step(twoDays - time.Hour)
	servers[2].Clock.Step(twoDays)
	clustertest.Await(t, "the day to end", func() bool { return servers.await(t, "EXISTS", "day") == int64(0) })
}
