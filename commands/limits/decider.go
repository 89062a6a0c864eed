package limits

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"seep/commands/exec"
	"seep/internal/resp"
	"seep/internal/varint"
	"seep/limiter"
)

// A decision goes to another node as one of two commands, so that a peek may be
// sent again. Its words are the op with the rules, and then the keys. The reply is
// a string of verdicts. All numbers are varints:
//
//	rule     algorithm, limit, period in milliseconds, burst, cost
//	verdict  1 if allowed and else 0, remaining, retry, reset
const decideCommand, previewCommand = "rate.decide", "rate.preview"

var decisionRows = []exec.Row{
	{Name: decideCommand, Arity: -3, Flags: exec.Internal | exec.Fast | exec.Write, Keys: decisionKeys, Format: 2, Run: decideForPeer},
	{Name: previewCommand, Arity: -3, Flags: exec.Internal | exec.Fast | exec.ReadOnly, Keys: decisionKeys, Format: 2, Run: decideForPeer},
}

var (
	decisionKeys = exec.KeySpec{First: 2, Last: -1, Step: 1}

	errMalformedDecision = errors.New("a decision between nodes is malformed")
)

// Decider makes decisions for a caller that has no session and speaks no RESP.
// It is not safe for concurrent use.
type Decider struct {
	x *exec.Executor
}

// NewDecider returns a decider for the executor's database. The routing is
// [exec.Lone], or in a cluster [exec.Leading] with a Remote.
func NewDecider(x *exec.Executor) *Decider { return &Decider{x} }

// Decide returns a verdict for each check, from whichever node leads their keys,
// once it is safe. The checks are charged all or none.
func (d *Decider) Decide(op Op, checks ...Check) ([]limiter.Verdict, error) {
	results, request := make([]result, len(checks)), resp.Request{[]byte(decideCommand), nil}
	if op == Peek {
		request[0] = []byte(previewCommand)
	}
	for i, check := range checks {
		results[i].Check = check
		request = append(request, check.Key)
	}
	if err := validate(op, results); err != nil {
		return nil, err
	}
	err := d.decideHere(op, request, results)
	if errors.Is(err, exec.ErrElsewhere) {
		err = d.decideElsewhere(op, request, results)
	}
	if err != nil {
		return nil, err
	}
	verdicts := make([]limiter.Verdict, len(results))
	for i := range results {
		verdicts[i] = results[i].verdict
	}
	return verdicts, nil
}

func (d *Decider) decideHere(op Op, request resp.Request, results []result) error {
	x := d.x
	row, err := x.Resolve(request)
	if err != nil {
		return err
	}
	x.Begin()
	defer x.EndBatch()
	err = x.Run(row, request, func(*exec.Row, resp.Request) error {
		return x.Do(row, request, func(c *exec.Call) error {
			_, err := decide(c, op, results)
			return err
		})
	})
	x.EndReply()
	if failures := x.Wait(); failures != nil {
		return failures[0]
	}
	return err
}

func (d *Decider) decideElsewhere(op Op, request resp.Request, results []result) error {
	request[1] = appendNumbers(nil, int64(op))
	for _, r := range results {
		request[1] = appendNumbers(request[1], int64(r.Algorithm), r.Limit, r.Period.Milliseconds(), r.Burst, r.Cost)
	}
	reply, err := d.x.Remote.Ask(d.x.Slot(), request)
	if err != nil {
		return err
	}
	in := varint.NewReader(reply.Bulk())
	for i := range results {
		results[i].verdict = limiter.Verdict{Allowed: in.Int() == 1, Remaining: in.Int(), Retry: in.Int(), Reset: in.Int()}
	}
	if in.Failed() {
		return errMalformedDecision
	}
	return nil
}

// decideForPeer is the other end of decideElsewhere.
func decideForPeer(c *exec.Call) error {
	in := varint.NewReader(c.Arg(0))
	op, results := Op(in.Int()), make([]result, len(c.Keys))
	for i := range results {
		results[i].Key = c.Arg(1 + i)
		results[i].Rule = limiter.Rule{
			Algorithm: limiter.Algorithm(in.Int()), Limit: in.Int(), Period: time.Duration(in.Int()) * time.Millisecond,
			Burst: in.Int(), Cost: in.Int(),
		}
	}
	if in.Failed() || in.Len() > 0 {
		return errMalformedDecision
	}
	if err := validate(op, results); err != nil {
		return err
	}
	if _, err := decide(c, op, results); err != nil {
		return err
	}
	var out []byte
	for _, r := range results {
		allowed := int64(0)
		if r.verdict.Allowed {
			allowed = 1
		}
		out = appendNumbers(out, allowed, r.verdict.Remaining, r.verdict.Retry, r.verdict.Reset)
	}
	return c.Reply.Bulk(out)
}

// validate refuses what the parser of RATE.TAKE would, and gives a rule without a burst its limit.
func validate(op Op, results []result) error {
	if op >= ops || len(results) == 0 || len(results) > maxRules {
		return fmt.Errorf("a decision is a take, a peek or a refund of 1 to %d checks", maxRules)
	}
	for i := range results {
		r := &results[i]
		r.Burst = cmp.Or(r.Burst, r.Limit)
		switch {
		case r.Algorithm >= limiter.Algorithms, r.Limit < 1, r.Burst < 1, r.Cost < 0:
			return fmt.Errorf("check %d needs an algorithm, a positive limit and burst, and a cost of at least 0", i)
		case r.Period <= 0, r.Period > maxPeriod, r.Period%time.Millisecond != 0:
			return fmt.Errorf("check %d needs a period of whole milliseconds, up to ten years", i)
		case r.Burst != r.Limit && r.Algorithm != limiter.GCRA:
			return errBurstNotGCRA
		case slices.ContainsFunc(results[:i], func(other result) bool { return string(other.Key) == string(r.Key) }):
			return errNamedTwice(r.Key)
		}
	}
	return nil
}

func appendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}
