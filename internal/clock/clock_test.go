package clock

import (
	"testing"
	"time"
)

var start = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

func expect(t *testing.T, c *Clock, elapsed, offset time.Duration) {
	t.Helper()
	want := Reading{Instant(start.Add(elapsed).UnixNano()), offset}
	if got := c.Read(); got != want {
		t.Fatalf("read start+%v with offset %v, want start+%v with offset %v",
			time.Unix(0, int64(got.Now)).Sub(start), got.Offset, elapsed, offset)
	}
}

func TestSteps(t *testing.T) {
	source := NewManual(start)
	c := New(source)
	source.Advance(time.Second)
	expect(t, c, time.Second, 0)

	source.Step(-time.Hour)
	expect(t, c, time.Second, time.Hour)
	source.Advance(time.Second)
	expect(t, c, 2*time.Second, time.Hour)
	if got, want := c.Read().Wall(), start.Add(2*time.Second-time.Hour); !got.Equal(want) {
		t.Errorf("wall time is %v, want %v", got, want)
	}

	source.Step(time.Hour) // corrected: no time has passed
	expect(t, c, 2*time.Second, 0)
	source.Step(time.Minute) // as after a suspend: time has passed
	expect(t, c, time.Minute+2*time.Second, 0)
}

func TestResume(t *testing.T) {
	last := Reading{Now: Instant(start.Add(time.Minute).UnixNano()), Offset: time.Minute}

	c := New(NewManual(start.Add(time.Second)))
	c.Resume(last)
	expect(t, c, time.Minute+time.Second, time.Minute)

	slower := NewManual(start.Add(-time.Hour))
	c = New(slower)
	c.Resume(last)
	slower.Advance(time.Second)
	expect(t, c, time.Minute+time.Second, time.Hour+time.Minute)
}

// torn is a source whose next wall reading is stale, as if the thread had been descheduled.
type torn struct {
	*Manual
	stale time.Duration
}

func (s *torn) Read() (wall, steady int64) {
	wall, steady = s.Manual.Read()
	wall, s.stale = wall-int64(s.stale), 0
	return wall, steady
}

func TestTornReadingIsNoStep(t *testing.T) {
	source := &torn{NewManual(start), time.Second}
	c := New(source)
	source.stale = time.Second
	expect(t, c, 0, 0)
}
