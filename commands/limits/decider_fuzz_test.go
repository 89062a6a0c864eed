package limits

import (
	"testing"
	"time"

	"seep/commands/exec"
	"seep/limiter"
)

func FuzzDecisionsFromPeers(f *testing.F) {
	f.Add(appendNumbers(nil, int64(Take), int64(limiter.GCRA), 10, 1000, 20, 1))
	f.Add(appendNumbers(nil, int64(Refund), int64(limiter.Sliding), 10, 1000, 10, 3))
	f.Add(appendNumbers(nil, int64(Take), 9, 0, -1, 0, -1))
	g := newGroup(f, time.Unix(1_800_000_000, 0))
	f.Fuzz(func(t *testing.T, rules []byte) {
		defer g.do("del", "k")
		for range 2 {
			if err := g.do(decideCommand, string(rules), "k").Err(); err != nil && err.Error() == exec.ErrInternal.Error() {
				t.Fatal(err)
			}
		}
	})
}
