//go:build compat

package transcripts

import (
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
)

// attempts lets a case be played again, because Redis's clock runs on while a busy machine stalls
// between two steps. A wrong transcript fails every time.
const attempts = 5

func TestRedis(t *testing.T) {
	forEachCase(t, func(c *transcript) bool { return !c.seepOnly }, func(t *testing.T, c *transcript, protocol int) {
		var mismatches []string
		for range attempts {
			mismatches = play(t, c, redisServer{oracle.Start(t, c.settings...)}, protocol)
			if len(mismatches) == 0 {
				return
			}
		}
		t.Error(strings.Join(mismatches, "\n"))
	})
}

type redisServer struct{ *oracle.Server }

func (s redisServer) addr() string { return s.Addr }

// control is only ever asked to advance, since the other actions make a case seep-only.
func (redisServer) control(_ action, d time.Duration) { time.Sleep(d) }
