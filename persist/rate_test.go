package persist_test

import (
	"syscall"
	"testing"

	"seep/persist/disk/disktest"
)

func TestRateLimitsSurviveAKill(t *testing.T) {
	const year = 365 * 24 * 3600
	requests := [][]any{{"CL.THROTTLE", "cell", 2, 1, year}}
	for _, algorithm := range []string{"LEAKY", "SLIDING", "FIXED", "GCRA"} {
		requests = append(requests, []any{"RATE.TAKE", algorithm, 3, year, "ALGO", algorithm})
	}
	p := newProcess(t)
	for want := int64(2); want >= 0; want-- {
		p.launch()
		c := p.client()
		for _, request := range requests {
			reply, err := c.Do(t.Context(), request...).Int64Slice()
			disktest.Must(t, err)
			if remaining := reply[2]; remaining != want {
				t.Errorf("%v leaves %d, want %d", request, remaining, want)
			}
		}
		_ = p.signal(syscall.SIGKILL) // Its status tells of the kill.
	}
}
