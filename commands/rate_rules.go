package commands

import (
	"errors"
	"fmt"
	"slices"

	"seep/limiter"
)

const (
	// maxRules is the most rules that one call may join with AND.
	maxRules = 32
	// ruleWords is the words that every rule starts with: key, limit and period.
	ruleWords = 3
)

var (
	errTooManyRules = fmt.Errorf("a call may have at most %d rules", maxRules)
	errShortRule    = errors.New("AND must be followed by a key, a limit and a period")
	errBurstNotGCRA = errors.New("BURST needs ALGO GCRA")
)

var ruleKeys = keySpec{first: 1, last: 1, step: 1, find: findRules}

// findRules appends the position of each rule's key, or none if there are too
// many. A word is AND only where an option could start, so a key may be named so.
func findRules(dst []int, args [][]byte) []int {
	before := len(dst)
	for i := 1; i < len(args); i++ {
		if len(dst)-before == maxRules {
			return dst[:before]
		}
		dst = append(dst, i)
		for i += ruleWords; i < len(args) && !is(args[i], "and"); {
			i += 2
		}
	}
	return dst
}

// parseRules returns a ruling for each of a call's keys, with only its rule
// set. They are good until the session's next call.
func parseRules(c *Call) ([]ruling, error) {
	n := len(c.keys)
	if n == 0 {
		return nil, errTooManyRules
	}
	rulings := c.session.roomForRulings(n)
	for i, position := range c.positions {
		// A position counts the command's name, and an index in Args does not.
		words := c.Args[position-1:]
		if i+1 < n {
			words = words[:c.positions[i+1]-position-1]
		}
		if err := parseRule(&rulings[i].Rule, words); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(c.keys[:i], c.Key(i).Is) {
			return nil, fmt.Errorf("the key '%s' is named twice; each rule needs a key of its own", quoted(words[0], maxQuoted))
		}
	}
	return rulings, nil
}

func parseRule(r *limiter.Rule, words [][]byte) (err error) {
	if len(words) < ruleWords {
		return errShortRule
	}
	*r = limiter.Rule{Cost: 1}
	if r.Limit, err = parseAtLeast(1, words[1], "the limit"); err != nil {
		return err
	}
	if r.Period, err = parsePeriod(words[2], "the period"); err != nil {
		return err
	}
	for options := words[ruleWords:]; len(options) > 0; options = options[2:] {
		switch name := options[0]; {
		case is(name, "and"):
			return errShortRule
		case is(name, "algo"):
			if err = checkOption(options); err == nil {
				r.Algorithm, err = parseAlgorithm(options[1])
			}
		case is(name, "cost"):
			if err = checkOption(options); err == nil {
				r.Cost, err = parseAtLeast(0, options[1], "COST")
			}
		case is(name, "burst"):
			if err = checkOption(options); err == nil {
				r.Burst, err = parseAtLeast(1, options[1], "BURST")
			}
		default:
			err = errUnknownOption(name, "ALGO, COST, BURST or AND")
		}
		if err != nil {
			return err
		}
	}
	if r.Burst == 0 {
		r.Burst = r.Limit
	} else if r.Algorithm != limiter.GCRA {
		return errBurstNotGCRA
	}
	return nil
}

func parseAlgorithm(arg []byte) (limiter.Algorithm, error) {
	for a := range limiter.Algorithms {
		if is(arg, a.String()) {
			return a, nil
		}
	}
	return 0, fmt.Errorf("ALGO must be LEAKY, SLIDING, FIXED or GCRA, not '%s'", quoted(arg, maxQuoted))
}
