package transcripts

import (
	"testing"
	"time"

	"seep/test/seeptest"
)

func TestSeep(t *testing.T) {
	forEachCase(t, func(*transcript) bool { return true }, func(t *testing.T, c *transcript, protocol int) {
		for _, mismatch := range play(t, c, seepServer{seeptest.Start(t, c.settings...)}, protocol) {
			t.Error(mismatch)
		}
	})
}

type seepServer struct{ *seeptest.Server }

func (s seepServer) addr() string { return s.Addr }

func (s seepServer) control(a action, d time.Duration) {
	switch a {
	case stepClock:
		s.Clock.Step(d)
	case restart:
		s.Stop()
		s.Clock.Advance(d)
		s.Restart()
	default:
		s.Advance(d)
	}
}
