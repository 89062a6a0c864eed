package cluster

import (
	"slices"
	"time"

	"seep/cluster/roster"
	"seep/internal/clock"
)

// A group's time runs on steady clocks (time.go). Wall clocks have a say in two
// cases: how long all of its nodes were down, and a step forward. In both the
// group goes by the latest time that a majority of its voters has reached, so
// one wrong clock cannot free the callers that a limit blocks.

const (
	// agreement is how far apart two clocks may be after a start, and both be taken as right.
	agreement = time.Second
	// agreementTicks is how long a new leader waits for a clock that would break a tie.
	agreementTicks = 2 * electionTicks
	// leastStep is the smallest step forward that a group follows. Less may be
	// the error of a logged offset.
	leastStep = 100 * time.Millisecond
)

// reading is what a voter tells of its clocks, ahead of each vote and whenever its leader may need it.
type reading struct {
	term uint64        // of the leader from which now was heard, or 0 if it comes from the wall clock
	now  clock.Instant // the group's time
	wall clock.Instant // what that would be if it had followed this node's wall clock; 0 if unknown
	seen clock.Instant // the latest instant of a probe that it knows of
}

// heldReading is a reading that runs on with this node's steady clock.
type heldReading struct {
	reading
	steady time.Duration // when it came
	tick   int
}

func (g *group) ownReading() reading {
	term, now := g.now()
	return reading{term: term, now: now, wall: g.time.byWall(), seen: g.seen}
}

func (g *group) sendReading(to *peer) {
	if to != nil && g.cluster.probes() {
		to.queue(func(b []byte) []byte { return appendReading(b, g.number, g.ownReading()) })
	}
}

// tellLeaderTheTime sends a reading to a leader that may be waiting for one, or
// whose time is behind this node's wall clock.
func (g *group) tellLeaderTheTime() {
	if g.leader == 0 || g.leads() {
		return
	}
	if own := g.ownReading(); own.term < g.log.State.Term || time.Duration(own.wall-own.now) > leastStep {
		g.sendReading(g.cluster.peers[g.leader])
	}
}

func (g *group) takeReading(from roster.ID, r reading) {
	c := g.cluster
	g.seen = max(g.seen, r.seen)
	g.readings[from] = heldReading{reading: r, steady: c.opts.Clock.Steady(), tick: c.ticks}
}

// voterReadings returns what the clocks of the voters say now, as far as they have told.
func (g *group) voterReadings() []reading {
	c := g.cluster
	readings := []reading{g.ownReading()}
	for id, held := range g.readings {
		if !g.votes(id) {
			continue
		}
		passed := clock.Instant(c.opts.Clock.Steady() - held.steady)
		held.now += passed
		if held.wall == 0 || c.ticks-held.tick > electionTicks {
			held.wall = 0 // a voter whose clock was still ahead would have said so again
		} else {
			held.wall += passed
		}
		readings = append(readings, held.reading)
	}
	return readings
}

// agreeOnTime sets the time from which a new leader goes on. It reports false
// if the leader should first wait for more readings.
func (g *group) agreeOnTime() bool {
	c := g.cluster
	if !c.probes() {
		return true
	}
	readings := g.voterReadings()
	now, agreed := startingTime(readings, g.majority())
	if !agreed && len(readings) < len(g.members.GetVoters()) && c.ticks-g.electedAt < agreementTicks {
		return false
	}
	if own := readings[0]; own.term == 0 && time.Duration(own.now-now).Abs() > agreement {
		g.logger().Warn("this node's clock differs from the others'; going by theirs", "ahead", time.Duration(own.now-now))
	}
	g.keepTime(g.log.State.Term, max(now, g.seen))
	return true
}

// startingTime returns the time that some readings give, and whether more of them could not make it more certain.
func startingTime(readings []reading, majority int) (now clock.Instant, agreed bool) {
	var term uint64
	for _, r := range readings {
		term = max(term, r.term)
	}
	var times []clock.Instant
	for _, r := range readings {
		if r.term == term {
			times = append(times, r.now)
		}
	}
	slices.Sort(times)
	if term > 0 {
		return times[len(times)-1], true // they differ only by the time that the leader's word took to arrive
	}
	for first := 0; first+majority <= len(times); first++ {
		agreed = agreed || time.Duration(times[first+majority-1]-times[first]) <= agreement
	}
	return times[max(len(times)-majority, 0)], agreed
}

// followWallClocks moves a leader's time forward once the wall clocks of a majority are ahead of it.
func (g *group) followWallClocks() {
	if !g.shareClock() {
		return
	}
	var walls []clock.Instant
	for _, r := range g.voterReadings() {
		walls = append(walls, r.wall)
	}
	if len(walls) < g.majority() {
		return
	}
	slices.Sort(walls)
	reached := walls[len(walls)-g.majority()]
	step := time.Duration(reached - g.store.Now().Now)
	if step <= leastStep {
		return
	}
	g.logger().Info("the clocks of a majority have stepped forward", "by", step)
	// The entry comes first, so that no reply tells of a step that the next leader could miss.
	g.journal.LogInstant(reached)
	g.replica.Clock().AdvanceTo(reached)
	g.cluster.changed = true
}

// shareClock has the store ignore the steps of this node's wall clock if other
// voters have a say in its time, and reports whether they do.
func (g *group) shareClock() bool {
	shared := g.cluster.probes() && g.majority() > 1
	g.replica.Clock().IgnoreSteps(shared)
	return shared
}
