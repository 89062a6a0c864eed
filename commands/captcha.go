package commands

import (
	"cmp"

	"seep/commands/captcha"
	"seep/internal/errcode"
	"seep/internal/traffic"
	"seep/store"
)

var captchaFamily = family{title: "Leaky counters and captchas", group: "module", category: "mcaptcha", module: "mcaptcha_cache", commands: []command{
	{name: "mcaptcha_cache.count", arity: 3, flags: write | denyOOM | fast, keys: oneCounter, run: count,
		syntax: "name seconds", summary: "Adds one hit that leaks after the given time."},
	{name: "mcaptcha_cache.get", arity: 2, flags: readOnly | fast, keys: oneCounter, run: getCount,
		syntax: "name", summary: "Returns the hits that have not leaked."},
	{name: "mcaptcha_cache.add_captcha", arity: 3, flags: write | denyOOM, keys: oneCounter, run: addCaptcha,
		syntax: "name json", summary: "Registers a captcha with its levels and its leak time."},
	{name: "mcaptcha_cache.add_visitor", arity: 2, flags: write | denyOOM | fast, keys: oneCounter, run: addVisitor,
		syntax: "name", summary: "Adds one hit to a captcha and returns the difficulty that it has reached."},
	{name: "mcaptcha_cache.captcha_exists", arity: 2, flags: readOnly | fast, keys: oneCounter, run: captchaExists,
		syntax: "name", summary: "Returns 0 if the captcha exists, and 1 if it does not."},
	{name: "mcaptcha_cache.delete_captcha", arity: 2, flags: write | fast, keys: oneCounter, run: deleteCaptcha,
		syntax: "name", summary: "Deletes a captcha and its pending hits."},
	{name: "mcaptcha_cache.rename_captcha", arity: 3, flags: write, keys: twoCounters, run: renameCaptcha,
		syntax: "old new", summary: "Renames a captcha, with its pending hits."},
	{name: "mcaptcha_cache.add_challenge", arity: 3, flags: write | denyOOM | fast, keys: oneCounter, run: addChallenge,
		syntax: "captcha json", summary: "Stores a challenge until it is used or expires."},
	{name: "mcaptcha_cache.get_challenge", arity: 3, flags: write | fast, keys: oneCounter, run: getChallenge,
		syntax: "captcha challenge", summary: "Returns a challenge and deletes it."},
	{name: "mcaptcha_cache.delete_challenge", arity: 3, flags: write | fast, keys: oneCounter, run: deleteChallenge,
		syntax: "captcha challenge", summary: "Deletes a challenge."},
}}

// mCaptcha's client compares these whole, so they have no code.
var (
	errNoCaptcha       = errcode.Other.New("Captcha not found")
	errNoChallenge     = errcode.Other.New("Challenge not found")
	errChallengeExists = errcode.Other.New("Challenge already exists")
)

func errCaptchaExists(name []byte) error {
	return errcode.Other.Errorf("mcaptcha mcap:captcha::{%s} exists", name)
}

// captchaAt returns the captcha at a key, or nil. A plain counter is not one.
func captchaAt(key *store.Key) captcha.Captcha {
	counter, _ := key.Counter(store.Counter) // nor is a key of another kind
	return counter.Label()
}

func count(c *Call) error {
	leak, err := parsePeriod(c.Arg(1), "the leak time")
	if err != nil {
		return err
	}
	if _, err := c.Key(0).Hit(store.Counter, 1, leak); err != nil {
		return err
	}
	c.noteHit(c.Arg(0), traffic.Hit{})
	return c.Reply.OK()
}

func getCount(c *Call) error {
	counter, err := c.Key(0).Counter(store.Counter)
	if err != nil {
		return err
	}
	return c.Reply.Int(counter.Count())
}

func addCaptcha(c *Call) error {
	added, err := captcha.Parse(c.Arg(1), maxPeriod)
	if err != nil {
		return errcode.Generic.Errorf("invalid captcha: %w", err)
	}
	if captchaAt(c.Key(0)) != nil {
		return errCaptchaExists(c.Arg(0))
	}
	if err := c.Key(0).SetLabel(store.Counter, added); err != nil {
		return err
	}
	return c.Reply.OK()
}

func addVisitor(c *Call) error {
	visited := captchaAt(c.Key(0))
	if visited == nil {
		return errNoCaptcha
	}
	counter, err := c.Key(0).Hit(store.Counter, 1, visited.Duration())
	if err != nil {
		return err
	}
	c.noteHit(c.Arg(0), traffic.Hit{})
	visited = counter.Label() // the hit may have moved it
	return c.Reply.Bulk(c.session.terms.JSON(visited.Terms(counter.Count())))
}

func captchaExists(c *Call) error { return c.Reply.Flag(captchaAt(c.Key(0)) == nil) }

func deleteCaptcha(c *Call) error {
	if captchaAt(c.Key(0)) == nil {
		return errNoCaptcha
	}
	c.Key(0).Delete()
	return c.Reply.OK()
}

func renameCaptcha(c *Call) error {
	from, to := c.Key(0), c.Key(1)
	if captchaAt(from) == nil {
		return c.Reply.OK()
	}
	if to.Exists() {
		return errCaptchaExists(c.Arg(1))
	}
	from.Rename(to)
	return c.Reply.OK()
}

func addChallenge(c *Call) error {
	id, terms, err := captcha.ParseChallenge(c.Arg(1), maxPeriod)
	if err != nil {
		return errcode.Generic.Errorf("invalid challenge: %w", err)
	}
	key := c.Key(0).Challenge([]byte(id))
	if key.Exists() {
		return errChallengeExists
	}
	key.Set(store.Challenge, terms.AppendJSON(nil), c.Tx.Millis()+terms.Duration.Milliseconds())
	return c.Reply.OK()
}

func getChallenge(c *Call) error { return takeChallenge(c, c.Reply.Bulk) }

func deleteChallenge(c *Call) error {
	return takeChallenge(c, func([]byte) error { return c.Reply.OK() })
}

func takeChallenge(c *Call, reply func(terms []byte) error) error {
	key := c.Key(0).Challenge(c.Arg(1))
	terms, err := key.Get(store.Challenge)
	if terms == nil {
		return cmp.Or(err, errNoChallenge)
	}
	err = reply(terms)
	key.Delete()
	return err
}
