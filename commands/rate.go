package commands

import (
	"slices"

	"seep/internal/traffic"
	"seep/limiter"
	"seep/store"
)

const rulesSyntax = "key limit period [ALGO <LEAKY|SLIDING|FIXED|GCRA>] [COST cost] [BURST burst] [AND next-rule [AND next-rule ...]]"

var rateFamily = family{title: "Rate limits", group: "module", category: "rate", commands: []command{
	{name: "rate.take", arity: -4, flags: write | denyOOM | fast, keys: ruleKeys, run: rateTake,
		syntax: rulesSyntax, summary: "Charges a hit to one or more limits, if it fits them all."},
	{name: "rate.peek", arity: -4, flags: readOnly | fast, keys: ruleKeys, run: ratePeek,
		syntax: rulesSyntax, summary: "Returns what RATE.TAKE would, and charges nothing."},
	{name: "rate.refund", arity: -4, flags: write | fast, keys: ruleKeys, run: rateRefund,
		syntax: rulesSyntax, summary: "Gives back the newest hits of one or more limits."},
	{name: "rate.measure", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: rateMeasure,
		syntax: "key period", summary: "Counts a hit and returns the sliding-window rate before it."},
	{name: "rate.top", arity: -1, flags: readOnly, run: rateTop,
		syntax: "[COUNT count] [BY <HITS|DENIED>]", summary: "Returns the busiest or the most denied keys of about the last minute."},
	{name: "cl.throttle", arity: -5, flags: write | denyOOM | fast, keys: oneKey, run: throttle,
		syntax: "key max-burst count period [quantity]", summary: "Charges a hit to a GCRA limit, as redis-cell does."},
}}

// limiterKinds gives each algorithm a kind of its own, so that none reads another's state.
var limiterKinds = [limiter.Algorithms]store.Kind{
	limiter.Leaky:   store.Leaky,
	limiter.Sliding: store.Sliding,
	limiter.Fixed:   store.Fixed,
	limiter.GCRA:    store.GCRA,
}

// ruling is one rule of a call, and what was decided about it.
type ruling struct {
	limiter.Rule
	next    limiter.State
	verdict limiter.Verdict
}

// roomForRulings returns n rulings to fill in. They are reused, so that a decision allocates nothing.
func (s *Session) roomForRulings(n int) []ruling {
	s.rulings = slices.Grow(s.rulings[:0], n)
	return s.rulings[:n]
}

func rateTake(c *Call) error {
	rulings, chief, err := decide(c, false)
	if err != nil {
		return err
	}
	for i := range rulings {
		r := &rulings[i]
		if rulings[chief].verdict.Allowed && r.Cost > 0 {
			if err := r.charge(c.Key(i), c.Tx.Millis()); err != nil {
				return err
			}
		}
		c.noteHit(c.Arg(c.positions[i]-1), traffic.Hit{Outcome: outcome(r.verdict.Allowed), Decides: i == chief, Algorithm: r.Algorithm})
	}
	return rulings[chief].reply(c, chief)
}

func ratePeek(c *Call) error {
	rulings, chief, err := decide(c, false)
	if err != nil {
		return err
	}
	return rulings[chief].reply(c, chief)
}

func rateRefund(c *Call) error {
	rulings, chief, err := decide(c, true)
	if err != nil {
		return err
	}
	for i := range rulings {
		switch r, key := &rulings[i], c.Key(i); {
		case r.Cost == 0:
		case r.Algorithm == limiter.Leaky:
			key.Refund(r.Cost)
		case r.next.Deadline == 0:
			key.Delete()
		default:
			key.Set(limiterKinds[r.Algorithm], r.next.Bytes(), r.next.Deadline)
		}
	}
	return rulings[chief].reply(c, chief)
}

// decide rules on a call and changes nothing. The chief ruling is the one that
// the reply describes, and is allowed only if all are.
func decide(c *Call, refund bool) (rulings []ruling, chief int, err error) {
	if rulings, err = parseRules(c); err != nil {
		return nil, 0, err
	}
	for i := range rulings {
		r := &rulings[i]
		stored, err := c.Key(i).Get(limiterKinds[r.Algorithm])
		if err != nil {
			return nil, 0, err
		}
		if refund {
			r.next, r.verdict = r.Refund(stored, c.Tx.Now())
		} else {
			r.next, r.verdict = r.Take(stored, c.Tx.Now())
		}
		if r.verdict.Outranks(rulings[chief].verdict) {
			chief = i
		}
	}
	return rulings, chief, nil
}

func (r *ruling) charge(key *store.Key, now int64) error {
	if r.Algorithm != limiter.Leaky {
		key.Set(limiterKinds[r.Algorithm], r.next.Bytes(), r.next.Deadline)
		return nil
	}
	counter, err := key.Hit(store.Leaky, r.Cost, r.Period)
	r.verdict.Reset = counter.Last() - now // at the memory limit, the hit may have joined another
	return err
}

func (r *ruling) reply(c *Call, number int) error {
	c.Reply.Array(6)
	c.Reply.Flag(r.verdict.Allowed)
	c.Reply.Int(r.Limit)
	c.Reply.Int(r.verdict.Remaining)
	c.Reply.Int(r.verdict.Retry)
	c.Reply.Int(r.verdict.Reset)
	return c.Reply.Int(int64(number))
}

func rateMeasure(c *Call) error {
	period, err := parsePeriod(c.Arg(1), "the period")
	if err != nil {
		return err
	}
	stored, err := c.Key(0).Get(store.Sliding)
	if err != nil {
		return err
	}
	var estimate float64
	next := &c.session.roomForRulings(1)[0].next
	*next, estimate = limiter.Measure(stored, period, c.Tx.Now())
	c.Key(0).Set(store.Sliding, next.Bytes(), next.Deadline)
	c.noteHit(c.Arg(0), traffic.Hit{})
	return c.Reply.Double(estimate)
}
