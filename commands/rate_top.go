package commands

import (
	"fmt"
	"slices"

	"seep/internal/traffic"
)

// noteHit tells RATE.TOP and the totals of a hit, unless it is undone later.
func (c *Call) noteHit(name []byte, hit traffic.Hit) {
	hit.DB, hit.Counter = uint8(c.session.db), c.command.keys.counters
	c.session.hits.Add(name, hit)
}

func outcome(allowed bool) traffic.Outcome {
	if allowed {
		return traffic.Allowed
	}
	return traffic.Denied
}

func rateTop(c *Call) error {
	count, by, err := parseTopOptions(c.Args)
	if err != nil {
		return err
	}
	s := c.session
	if s.depth == 0 { // in a transaction, the session's latest hits may yet be undone
		s.engine.Traffic.Fold(&s.hits)
	}
	keys := slices.DeleteFunc(s.engine.Traffic.Top(by), func(k traffic.Key) bool { return k.DB != s.db })
	keys = s.plain.addTop(keys, by)
	keys = keys[:min(count, int64(len(keys)))]
	c.Reply.Array(len(keys))
	for _, k := range keys {
		c.Reply.Array(3)
		c.Reply.BulkString(k.Name)
		c.Reply.Int(k.Hits)
		c.Reply.Int(k.Denied)
	}
	return nil
}

func parseTopOptions(options [][]byte) (count int64, by traffic.Order, err error) {
	for count = 10; len(options) > 0; options = options[2:] {
		isCount := is(options[0], "count")
		if !isCount && !is(options[0], "by") {
			return 0, 0, errUnknownOption(options[0], "COUNT or BY")
		}
		switch err = checkOption(options); {
		case err != nil:
		case isCount:
			count, err = parseAtLeast(1, options[1], "COUNT")
		case is(options[1], "denied"):
			by = traffic.ByDenied
		case !is(options[1], "hits"):
			err = fmt.Errorf("BY must be HITS or DENIED, not '%s'", quoted(options[1], maxQuoted))
		}
		if err != nil {
			return 0, 0, err
		}
	}
	return count, by, nil
}
