package clock

import (
	"testing"
	"time"
)

func TestSetHoldsAgainstTheWallClock(t *testing.T) {
	for _, offset := range []time.Duration{time.Hour, -time.Hour} {
		source := NewManual(time.Unix(1e6, 0))
		c := New(source)
		start := c.Read().Now + Instant(offset)
		c.Set(start)
		source.Advance(time.Second)
		source.Step(-5 * time.Millisecond) // as NTP might
		if got, want := c.Read(), (Reading{start + Instant(time.Second), offset + 5*time.Millisecond}); got != want {
			t.Errorf("offset %v: got %v, want %v", offset, got, want)
		}
	}
}

func TestSetKeepsClocksThatAgreeWithoutAnOffset(t *testing.T) {
	c := New(NewManual(time.Unix(1e6, 0)))
	want := c.Read()
	if c.Set(want.Now - Instant(time.Millisecond)); c.Read() != want {
		t.Errorf("got %v, want %v", c.Read(), want)
	}
}
