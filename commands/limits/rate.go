package limits

import (
	"slices"

	"seep/commands/exec"
	"seep/internal/traffic"
	"seep/limiter"
	"seep/store"
)

const rulesSyntax = "key limit period [ALGO <LEAKY|SLIDING|FIXED|GCRA>] [COST cost] [BURST burst] [AND next-rule [AND next-rule ...]]"

// Rates returns the family of RATE.TAKE.
func Rates(meter *traffic.Meter) exec.Family {
	return exec.Family{Title: "Rate limits", Group: "module", Category: "rate", Rows: append([]exec.Row{
		{Name: "rate.take", Arity: -4, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: ruleKeys, Run: rate(Take),
			Syntax: rulesSyntax, Summary: "Charges a hit to one or more limits, if it fits them all."},
		{Name: "rate.peek", Arity: -4, Flags: exec.ReadOnly | exec.Fast, Keys: ruleKeys, Run: rate(Peek),
			Syntax: rulesSyntax, Summary: "Returns what RATE.TAKE would, and charges nothing."},
		{Name: "rate.refund", Arity: -4, Flags: exec.Write | exec.Fast, Keys: ruleKeys, Run: rate(Refund),
			Syntax: rulesSyntax, Summary: "Gives back the newest hits of one or more limits."},
		{Name: "rate.measure", Arity: 3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: rateMeasure,
			Syntax: "key period", Summary: "Counts a hit and returns the sliding-window rate before it."},
		{Name: "rate.top", Arity: -1, Flags: exec.ReadOnly, Run: rateTop(meter),
			Syntax: "[COUNT count] [BY <HITS|DENIED>]", Summary: "Returns the busiest or the most denied keys of about the last minute."},
		{Name: "cl.throttle", Arity: -5, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: throttle,
			Syntax: "key max-burst count period [quantity]", Summary: "Charges a hit to a GCRA limit, as redis-cell does."},
	}, decisionRows...)}
}

// rate returns the handler that parses rules, decides, and replies with the chief verdict.
func rate(op Op) exec.Handler {
	return func(c *exec.Call) error {
		// Up to four results stay on the stack. Most calls have one, and clear no room for more.
		results := make([]result, 1)
		if n := len(c.Keys); n != 1 {
			results = slices.Grow(make([]result, 0, 4), n)[:n]
		}
		if err := parseRules(c, results); err != nil {
			return err
		}
		chief, err := decide(c, op, results)
		if err != nil {
			return err
		}
		r := &results[chief]
		c.Reply.Array(6)
		c.Reply.Flag(r.verdict.Allowed)
		c.Reply.Int(r.Limit)
		c.Reply.Int(r.verdict.Remaining)
		c.Reply.Int(r.verdict.Retry)
		c.Reply.Int(r.verdict.Reset)
		return c.Reply.Int(int64(chief))
	}
}

func rateMeasure(c *exec.Call) error {
	period, err := parsePeriod(c.Arg(1), "the period")
	if err != nil {
		return err
	}
	stored, err := c.Key(0).Get(store.Sliding)
	if err != nil {
		return err
	}
	next, estimate := limiter.Measure(stored, period, c.Tx.Now())
	storeState(c, c.Key(0), limiter.Sliding, &next)
	c.CountHit(c.Arg(0), traffic.Hit{})
	return c.Reply.Double(estimate)
}
