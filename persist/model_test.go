package persist_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"seep/test/seeptest"
)

// model is the contract for leaky counters, with a list of hits in place of pockets.
type model struct {
	now, offset int64 // store time, and how far it is ahead of wall time, in ms
	counters    map[string]*modelCounter
}

type modelCounter struct {
	leaks    []int64
	duration int64 // of a captcha, in ms
}

func (m *model) counter(name string) *modelCounter {
	if m.counters[name] == nil {
		m.counters[name] = new(modelCounter)
	}
	c := m.counters[name]
	c.leaks = slices.DeleteFunc(c.leaks, func(at int64) bool { return at <= m.now })
	return c
}

func (m *model) hit(c *modelCounter, leak int64) {
	at := m.now + leak
	c.leaks = append(c.leaks, at-at%min(max(leak/1000, 1), 1000))
}

func (m *model) step(ms int64) {
	m.offset -= ms
	m.now, m.offset = m.now+max(-m.offset, 0), max(m.offset, 0)
}

func TestCountersFollowTheModelThroughRestarts(t *testing.T) {
	t.Parallel()
	names := []string{"a", "b", "c", "d}", "{a}"}
	for seed := range uint64(modelSeeds) {
		r, random := start(t, "--save", ""), rand.New(rand.NewPCG(seed, 0))
		m := &model{now: seeptest.Epoch.UnixMilli(), counters: map[string]*modelCounter{}}
		span := func() int64 { return 1 + random.Int64N([]int64{20, 2_000, 60_000}[random.IntN(3)]) }
		pass := func() {
			ms := span() / 4
			m.now += ms
			r.Advance(time.Duration(ms) * time.Millisecond)
		}
		for i := range 600 {
			name, other := names[random.IntN(len(names))], names[random.IntN(len(names))]
			c := m.counter(name)
			switch n := random.IntN(100); {
			case n < 35:
				leak := span()
				r.run(fmt.Sprintf("MCAPTCHA_CACHE.COUNT %s %d.%03d", name, leak/1000, leak%1000))
				m.hit(c, leak)
			case n < 60 && c.duration == 0:
				c.duration = 1000 * (1 + random.Int64N(30))
				r.run(fmt.Sprintf(`MCAPTCHA_CACHE.ADD_CAPTCHA %s '{"levels":[{"visitor_threshold":1,"difficulty_factor":1}],"duration":%d}'`, name, c.duration/1000))
			case n < 60:
				r.run("MCAPTCHA_CACHE.ADD_VISITOR " + name)
				m.hit(c, c.duration)
			case n < 66 && c.duration > 0:
				r.run("MCAPTCHA_CACHE.DELETE_CAPTCHA " + name)
				delete(m.counters, name)
			case n < 74 && c.duration > 0 && m.counter(other).duration == 0 && len(m.counter(other).leaks) == 0:
				r.run("MCAPTCHA_CACHE.RENAME_CAPTCHA " + name + " " + other)
				m.counters[name], m.counters[other] = nil, c
			case n < 93:
				pass()
			case n < 95:
				ms := (random.Int64N(21) - 12) * 1000
				m.step(ms)
				r.Clock.Step(time.Duration(ms) * time.Millisecond)
				r.run("SET {step} logged", "DEL {step}")
			case n < 97:
				r.run("SAVE")
			case n < 99:
				r.crash(pass)
			default:
				r.Stop()
				pass()
				r.restart()
			}

			keys := 0
			for _, name := range names {
				c := m.counter(name)
				if got := r.do("MCAPTCHA_CACHE.GET " + name); got != strconv.Itoa(len(c.leaks)) {
					t.Fatalf("seed %d, step %d: %s counts %s, want %d", seed, i, name, got, len(c.leaks))
				}
				if c.duration > 0 || len(c.leaks) > 0 {
					keys++
				}
			}
			r.want("DBSIZE", strconv.Itoa(keys))
		}
		r.Stop()
	}
}
