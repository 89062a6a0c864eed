// Package limits has the commands that count and limit: RATE.*, CL.THROTTLE and
// mCaptcha's.
//
// A decision is values in and values out. Checks go in, and a verdict for each
// comes back. RATE.TAKE parses its checks, decides and formats the reply; any
// other caller uses a [Decider].
package limits

import (
	"seep/commands/exec"
	"seep/internal/traffic"
	"seep/limiter"
	"seep/store"
)

// Op is what a decision does about the cost of its checks.
type Op uint8

// The ops. Their numbers go between nodes.
const (
	Take   Op = iota // charges every check, if all of them fit
	Peek             // gives the verdicts of Take, and charges nothing
	Refund           // gives the costs back
	ops
)

// Check is one limit of a decision, and the key that counts for it.
type Check struct {
	Key []byte
	limiter.Rule
}

// result is a check, and what was decided about it.
type result struct {
	Check
	next    limiter.State
	verdict limiter.Verdict
}

// limiterKinds gives each algorithm a kind of its own, so that none reads another's state.
var limiterKinds = [limiter.Algorithms]store.Kind{
	limiter.Leaky:   store.Leaky,
	limiter.Sliding: store.Sliding,
	limiter.Fixed:   store.Fixed,
	limiter.GCRA:    store.GCRA,
}

// decide fills in the results, one for each of the call's keys, and charges or
// refunds them. The chief result says most about the whole, and is allowed only if all are.
func decide(c *exec.Call, op Op, results []result) (chief int, err error) {
	for i := range results {
		r := &results[i]
		stored, err := c.Key(i).Get(limiterKinds[r.Algorithm])
		if err != nil {
			return 0, err
		}
		if op == Refund {
			r.next, r.verdict = r.Refund(stored, c.Tx.Now())
		} else {
			r.next, r.verdict = r.Take(stored, c.Tx.Now())
		}
		if r.verdict.Outranks(results[chief].verdict) {
			chief = i
		}
	}
	switch op {
	case Take:
		err = chargeAll(c, results, chief)
	case Refund:
		for i := range results {
			results[i].refund(c, c.Key(i))
		}
	}
	return chief, err
}

func chargeAll(c *exec.Call, results []result, chief int) error {
	for i := range results {
		r := &results[i]
		if results[chief].verdict.Allowed && r.Cost > 0 {
			if err := r.charge(c, c.Key(i)); err != nil {
				return err
			}
		}
		c.CountHit(r.Key, traffic.Hit{Outcome: outcome(r.verdict.Allowed), Decides: i == chief, Algorithm: r.Algorithm})
	}
	return nil
}

func (r *result) charge(c *exec.Call, key *store.Key) error {
	if r.Algorithm != limiter.Leaky {
		storeState(c, key, r.Algorithm, &r.next)
		return nil
	}
	counter, err := key.Hit(store.Leaky, r.Cost, r.Period)
	r.verdict.Reset = counter.Last() - c.Tx.Millis() // at the memory limit, the hit may have joined another
	return err
}

func (r *result) refund(c *exec.Call, key *store.Key) {
	switch {
	case r.Cost == 0:
	case r.Algorithm == limiter.Leaky:
		key.Refund(r.Cost)
	case r.next.Deadline == 0:
		key.Delete()
	default:
		storeState(c, key, r.Algorithm, &r.next)
	}
}

// storeState goes through the call's scratch space, so that the state can stay on the stack.
func storeState(c *exec.Call, key *store.Key, a limiter.Algorithm, state *limiter.State) {
	key.Set(limiterKinds[a], append(c.Scratch(), state.Bytes()...), state.Deadline)
}

func outcome(allowed bool) traffic.Outcome {
	if allowed {
		return traffic.Allowed
	}
	return traffic.Denied
}
