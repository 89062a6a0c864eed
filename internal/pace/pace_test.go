package pace

import (
	"slices"
	"sync"
	"testing"
	"time"
)

func TestSpellsFollowTheClientsTurns(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct{ turns, want []time.Duration }{
		"idle":     {[]time.Duration{0, 0}, []time.Duration{shortestSpell, shortestSpell}},
		"a hiccup": {[]time.Duration{ms, 500 * ms, ms}, []time.Duration{ms, 4 * ms, ms}},
		"a flood":  {[]time.Duration{20 * ms, 20 * ms, 20 * ms, 20 * ms, ms}, []time.Duration{4 * ms, 8 * ms, 16 * ms, 20 * ms, ms}},
	} {
		var spell time.Duration
		var got []time.Duration
		for _, turn := range c.turns {
			spell = nextSpell(spell, turn)
			got = append(got, spell)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: the spells are %v, want %v", name, got, c.want)
		}
	}
}

func TestPacersShareTheLine(t *testing.T) {
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			for range 50 {
				p := Pacer{until: time.Now().Add(-time.Second)}
				if p.Step(); p.spell == 0 {
					t.Error("a step after the end of a spell did not begin the next")
				}
			}
		})
	}
	running.Wait()
}
