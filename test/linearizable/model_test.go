package linearizable

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// limit is that of every limiter. Its period outlasts the run.
const limit = 25

// A verb is an operation on a key whose state is one number.
type verb struct {
	name    string
	command func(key string) []any
	// step returns the next state and the reply, as render shows it.
	step func(state int) (next int, reply string)
}

func words(before []any, after ...any) func(string) []any {
	return func(key string) []any { return slices.Concat(before, []any{key}, after) }
}

func add(state int) (int, string)  { return state + 1, fmt.Sprint(state + 1) }
func read(state int) (int, string) { return state, fmt.Sprint(state) }

var (
	incr = &verb{"INCR", words([]any{"INCR"}), add}
	// The halves of a script are replicated together or not at all.
	scripted = &verb{"EVAL", words([]any{"EVAL", "redis.call('INCRBY', KEYS[1], 1000) return redis.call('DECRBY', KEYS[1], 999)", 1}), add}
	get      = &verb{"GET", words([]any{"GET"}), read}

	count = &verb{"COUNT", words([]any{"MCAPTCHA_CACHE.COUNT"}, 86400), func(state int) (int, string) { return state + 1, "OK" }}
	hits  = &verb{"hits", words([]any{"MCAPTCHA_CACHE.GET"}), read}

	take = &verb{"TAKE", words([]any{"RATE.TAKE"}, limit, 86400), func(state int) (int, string) {
		if state == limit {
			return state, "0 0"
		}
		return state + 1, fmt.Sprint(1, limit-state-1)
	}}
	peek = &verb{"PEEK", words([]any{"RATE.PEEK"}, limit, 86400), func(state int) (int, string) {
		_, reply := take.step(state)
		return state, reply
	}}

	issue = &verb{"issue", words([]any{"MCAPTCHA_CACHE.ADD_CHALLENGE"}, `{"difficulty":5,"duration":86400,"challenge":"c"}`), func(state int) (int, string) {
		return 1, []string{"OK", "Challenge already exists"}[state]
	}}
	redeem = &verb{"redeem", words([]any{"MCAPTCHA_CACHE.GET_CHALLENGE"}, "c"), func(state int) (int, string) {
		return 0, []string{"Challenge not found", `{"duration":86400,"difficulty_factor":5}`}[state]
	}}
)

func (v *verb) onlyReads() bool { return v == get || v == hits || v == peek }

// kinds lists the verbs for each kind of key. The last shows the key's state.
var kinds = [][]*verb{{incr, scripted, get}, {count, hits}, {take, peek}, {issue, redeem}}

// render shows a reply as text. Of a limiter's it keeps the verdict and what remains.
func render(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return "0"
	case []any:
		return fmt.Sprint(reply[0], reply[2])
	}
	return fmt.Sprint(reply)
}

type request struct {
	verb *verb
	key  string
}

// unknown is the reply of an operation that may have taken effect, and never is
// the time of that reply.
const (
	unknown = "?"
	never   = math.MaxInt64
)

var model = porcupine.Model{
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		next, reply := input.(request).verb.step(state.(int))
		return output == reply || output == unknown, next
	},
}

// check returns the keys whose histories are not linearizable.
func check(t *testing.T, history []porcupine.Operation) (illegal []string) {
	t.Helper()
	byKey := make(map[string][]porcupine.Operation)
	for _, op := range history {
		key := op.Input.(request).key
		byKey[key] = append(byKey[key], op)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		switch porcupine.CheckOperationsTimeout(model, byKey[key], time.Minute) {
		case porcupine.Illegal:
			illegal = append(illegal, key)
		case porcupine.Unknown:
			t.Errorf("the %d operations on %s took too long to check", len(byKey[key]), key)
		}
	}
	return illegal
}

func TestModel(t *testing.T) {
	type said struct {
		verb  *verb
		reply string
	}
	redeemed := said{redeem, `{"duration":86400,"difficulty_factor":5}`}
	exhausted := slices.Repeat([]said{{take, unknown}}, 3)
	for remaining := limit - 4; remaining >= 0; remaining-- {
		exhausted = append(exhausted, said{take, fmt.Sprint(1, remaining)})
	}
	for name, c := range map[string]struct {
		inTurn []said
		legal  bool
	}{
		"an unknown write takes effect late":  {[]said{{incr, unknown}, {get, "0"}, {get, "1"}}, true},
		"an unknown write never takes effect": {[]said{{incr, unknown}, {incr, "1"}}, true},
		"an unknown write takes effect twice": {[]said{{incr, unknown}, {get, "2"}}, false},
		"a write is lost":                     {[]said{{incr, "1"}, {incr, "1"}}, false},
		"a read is stale":                     {[]said{{count, "OK"}, {hits, "0"}}, false},
		"a challenge is redeemed twice":       {[]said{{issue, "OK"}, redeemed, redeemed}, false},
		"a limit is reached":                  {slices.Concat(exhausted, []said{{take, "0 0"}}), true},
		"a limit is exceeded":                 {slices.Concat(exhausted, []said{{take, "1 0"}}), false},
	} {
		var history []porcupine.Operation
		for i, s := range c.inTurn {
			op := porcupine.Operation{Input: request{s.verb, "k"}, Output: s.reply, Call: int64(2 * i), Return: int64(2*i + 1)}
			if s.reply == unknown {
				op.Return = never
			}
			history = append(history, op)
		}
		if legal := check(t, history) == nil; legal != c.legal {
			t.Errorf("%s: legal is %v, want %v", name, legal, c.legal)
		}
	}
}
