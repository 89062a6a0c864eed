package commands

import (
	"errors"
	"math"

	"seep/internal/resp"
	"seep/store"
	"seep/store/collection"
)

const limitSyntax = "[LIMIT offset count]"

var sortedSetFamily = family{title: "Sorted sets", group: "sorted-set", category: "sortedset", commands: []command{
	{name: "zadd", arity: -4, flags: write | denyOOM | fast, keys: oneKey, run: zadd(zaddOptions{}),
		syntax: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", summary: "Adds members or changes their scores."},
	{name: "zincrby", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: zadd(zaddOptions{incr: true}),
		syntax: "key increment member", summary: "Adds to the score of a member."},
	{name: "zcard", arity: 2, flags: readOnly | fast, keys: oneKey, run: countElements(store.SortedSet),
		syntax: "key", summary: "Counts the members."},
	{name: "zcount", arity: 4, flags: readOnly | fast, keys: oneKey, run: zcount(byScore),
		syntax: "key min max", summary: "Counts the members in a range of scores."},
	{name: "zlexcount", arity: 4, flags: readOnly | fast, keys: oneKey, run: zcount(byName),
		syntax: "key min max", summary: "Counts the members in a range of names."},
	{name: "zscore", arity: 3, flags: readOnly | fast, keys: oneKey, run: lookUpOne(store.SortedSet, memberScore),
		syntax: "key member", summary: "Returns the score of a member."},
	{name: "zmscore", arity: -3, flags: readOnly | fast, keys: oneKey, run: lookUpMany(store.SortedSet, memberScore),
		syntax: "key member [member ...]", summary: "Returns the scores of several members."},
	{name: "zrank", arity: -3, flags: readOnly | fast, keys: oneKey, run: zrank(front),
		syntax: "key member [WITHSCORE]", summary: "Returns the rank of a member, from the lowest score."},
	{name: "zrevrank", arity: -3, flags: readOnly | fast, keys: oneKey, run: zrank(back),
		syntax: "key member [WITHSCORE]", summary: "Returns the rank of a member, from the highest score."},
	{name: "zrange", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{general: true}),
		syntax: "key start stop [BYSCORE|BYLEX] [REV] " + limitSyntax + " [WITHSCORES]", summary: "Returns a range of members."},
	{name: "zrevrange", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{reverse: true}),
		syntax: "key start stop [WITHSCORES]", summary: "Returns a range of ranks, from the highest score."},
	{name: "zrangebyscore", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{by: byScore}),
		syntax: "key min max [WITHSCORES] " + limitSyntax, summary: "Returns the members in a range of scores."},
	{name: "zrevrangebyscore", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{by: byScore, reverse: true}),
		syntax: "key max min [WITHSCORES] " + limitSyntax, summary: "Returns the members in a range of scores, highest first."},
	{name: "zrangebylex", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{by: byName}),
		syntax: "key min max " + limitSyntax, summary: "Returns the members in a range of names."},
	{name: "zrevrangebylex", arity: -4, flags: readOnly, keys: oneKey, run: zrange(rangeOptions{by: byName, reverse: true}),
		syntax: "key max min " + limitSyntax, summary: "Returns the members in a range of names, last first."},
	{name: "zrem", arity: -3, flags: write | fast, keys: oneKey, run: removeElements(store.SortedSet),
		syntax: "key member [member ...]", summary: "Removes members."},
	{name: "zremrangebyscore", arity: 4, flags: write, keys: oneKey, run: zremRange(byScore),
		syntax: "key min max", summary: "Removes the members in a range of scores."},
	{name: "zremrangebyrank", arity: 4, flags: write, keys: oneKey, run: zremRange(byRank),
		syntax: "key start stop", summary: "Removes the members in a range of ranks."},
	{name: "zremrangebylex", arity: 4, flags: write, keys: oneKey, run: zremRange(byName),
		syntax: "key min max", summary: "Removes the members in a range of names."},
	{name: "zpopmin", arity: -2, flags: write | fast, keys: oneKey, run: zpop(front),
		syntax: "key [count]", summary: "Removes the members with the lowest scores, and returns them."},
	{name: "zpopmax", arity: -2, flags: write | fast, keys: oneKey, run: zpop(back),
		syntax: "key [count]", summary: "Removes the members with the highest scores, and returns them."},
	{name: "zscan", arity: -3, flags: readOnly, keys: oneKey, run: scanElements(store.SortedSet),
		syntax: "key cursor [MATCH pattern] [COUNT count]", summary: "Returns some members and the cursor for the next."},
}}

func memberScore(w *resp.Writer, e collection.Element, found bool) error {
	if !found {
		return w.Null()
	}
	return w.Double(e.Score)
}

type zaddOptions struct{ nx, xx, gt, lt, ch, incr bool }

// parse reads the options, and returns the scores and members that follow them.
func (o *zaddOptions) parse(args [][]byte) (pairs [][]byte, err error) {
	for len(args) > 0 && o.set(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, errSyntax
	case o.nx && o.xx:
		return nil, errors.New("XX and NX options at the same time are not compatible")
	case o.gt && o.lt || o.nx && (o.gt || o.lt):
		return nil, errors.New("GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(args) > 2:
		return nil, errors.New("INCR option supports a single increment-element pair")
	}
	return args, nil
}

func (o *zaddOptions) set(option []byte) (known bool) {
	var buf wordBuffer
	switch string(buf.lower(option)) {
	case "nx":
		o.nx = true
	case "xx":
		o.xx = true
	case "gt":
		o.gt = true
	case "lt":
		o.lt = true
	case "ch":
		o.ch = true
	case "incr":
		o.incr = true
	default:
		return false
	}
	return true
}

// decide returns the score that a member is to have, or false to leave it alone.
func (o *zaddOptions) decide(given, old float64, found bool) (score float64, ok bool) {
	if !found {
		return given, !o.xx
	}
	if score = given; o.incr {
		score += old
	}
	refused := o.nx || o.gt && score <= old || o.lt && score >= old
	return score, !refused
}

func zadd(preset zaddOptions) func(*Call) error {
	return func(c *Call) error {
		o := preset
		pairs, err := o.parse(c.Args[1:])
		if err != nil {
			return err
		}
		scores := make([]float64, 0, 16)
		for i := 0; i < len(pairs); i += 2 {
			score, err := parseScore(pairs[i])
			if err != nil {
				return err
			}
			scores = append(scores, score)
		}
		return o.add(c, scores, pairs)
	}
}

func (o *zaddOptions) add(c *Call, scores []float64, pairs [][]byte) error {
	members, err := c.Key(0).Collection(store.SortedSet)
	if err != nil {
		return err
	}
	var counted int64
	for i, given := range scores {
		name := pairs[2*i+1]
		old, found := members.Get(name)
		score, ok := o.decide(given, old.Score, found)
		if ok && math.IsNaN(score) {
			return errors.New("resulting score is not a number (NaN)")
		}
		if ok && (!found || score != old.Score) {
			if added := members.Put(collection.Element{Name: name, Score: score}); added || o.ch {
				counted++
			}
		}
		if o.incr {
			return memberScore(c.Reply, collection.Element{Score: score}, ok)
		}
	}
	return c.Reply.Int(counted)
}

func zrank(from side) func(*Call) error {
	return func(c *Call) error {
		withScore := len(c.Args) == 3
		switch {
		case len(c.Args) > 3:
			return c.command.errArity()
		case withScore && !is(c.Arg(2), "withscore"):
			return errSyntax
		}
		members, err := c.Key(0).Collection(store.SortedSet)
		e, found := members.Get(c.Arg(1))
		switch {
		case err != nil:
			return err
		case !found && withScore:
			return c.Reply.NullArray()
		case !found:
			return c.Reply.Null()
		}
		rank := members.Index(e)
		if from == back {
			rank = members.Len() - 1 - rank
		}
		if !withScore {
			return c.Reply.Int(int64(rank))
		}
		c.Reply.Array(2)
		c.Reply.Int(int64(rank))
		return c.Reply.Double(e.Score)
	}
}

func zpop(end side) func(*Call) error {
	return func(c *Call) error {
		count, counted, err := parsePopCount(c)
		if err != nil {
			return err
		}
		members, err := c.Key(0).Collection(store.SortedSet)
		if err != nil {
			return err
		}
		from, to := endRun(members.Len(), count, end)
		writeScored(c.Reply, &members, from, to, end == back, counted)
		members.Replace(from, to)
		return nil
	}
}

// writeScored writes a run of members with their scores. RESP3 may pair them up.
func writeScored(w *resp.Writer, members *store.Collection, from, to int, backward, paired bool) {
	if paired = paired && w.Proto == 3; paired {
		w.Array(to - from)
	} else {
		w.Array(2 * (to - from))
	}
	for e := range members.Range(from, to, backward) {
		if paired {
			w.Array(2)
		}
		w.Bulk(e.Name)
		w.Double(e.Score)
	}
}
