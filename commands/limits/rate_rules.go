package limits

import (
	"errors"
	"fmt"
	"slices"

	"seep/commands/exec"
	"seep/commands/parse"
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

var ruleKeys = exec.KeySpec{First: 1, Last: 1, Step: 1, Find: findRules}

// findRules appends the position of each rule's key, or none if there are too
// many. A word is AND only where an option could start, so a key may be named so.
func findRules(dst []int, args [][]byte) []int {
	before := len(dst)
	for i := 1; i < len(args); i++ {
		if len(dst)-before == maxRules {
			return dst[:before]
		}
		dst = append(dst, i)
		for i += ruleWords; i < len(args) && !parse.Is(args[i], "and"); {
			i += 2
		}
	}
	return dst
}

// parseRules sets the check of a result for each of a call's keys.
func parseRules(c *exec.Call, results []result) error {
	if len(results) == 0 {
		return errTooManyRules
	}
	for i, position := range c.Positions {
		// A position counts the command's name, and an index in Args does not.
		words := c.Args[position-1:]
		if i+1 < len(results) {
			words = words[:c.Positions[i+1]-position-1]
		}
		results[i].Key = words[0]
		if err := parseRule(&results[i].Rule, words); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Keys[:i], c.Key(i).Is) {
			return errNamedTwice(words[0])
		}
	}
	return nil
}

func errNamedTwice(key []byte) error {
	return fmt.Errorf("the key '%s' is named twice; each rule needs a key of its own", parse.Quoted(key))
}

func parseRule(r *limiter.Rule, words [][]byte) (err error) {
	if len(words) < ruleWords {
		return errShortRule
	}
	*r = limiter.Rule{Cost: 1}
	if r.Limit, err = parse.AtLeast(1, words[1], "the limit"); err != nil {
		return err
	}
	if r.Period, err = parsePeriod(words[2], "the period"); err != nil {
		return err
	}
	for options := words[ruleWords:]; len(options) > 0; options = options[2:] {
		switch name := options[0]; {
		case parse.Is(name, "and"):
			return errShortRule
		case parse.Is(name, "algo"):
			if err = parse.CheckOption(options); err == nil {
				r.Algorithm, err = parseAlgorithm(options[1])
			}
		case parse.Is(name, "cost"):
			if err = parse.CheckOption(options); err == nil {
				r.Cost, err = parse.AtLeast(0, options[1], "COST")
			}
		case parse.Is(name, "burst"):
			if err = parse.CheckOption(options); err == nil {
				r.Burst, err = parse.AtLeast(1, options[1], "BURST")
			}
		default:
			err = parse.ErrUnknownOption(name, "ALGO, COST, BURST or AND")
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
		if parse.Is(arg, a.String()) {
			return a, nil
		}
	}
	return 0, fmt.Errorf("ALGO must be LEAKY, SLIDING, FIXED or GCRA, not '%s'", parse.Quoted(arg))
}
