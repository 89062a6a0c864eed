package commands

import (
	"errors"
	"fmt"
	"math"
)

const expireOptions = " [NX|XX|GT|LT]"

var expiryFamily = family{title: "Expiry", group: "generic", category: "keyspace", commands: []command{
	{name: "expire", arity: -3, flags: write | fast, keys: oneKey, run: expire(inSeconds),
		syntax: "key seconds" + expireOptions, summary: "Makes a key expire after a time."},
	{name: "pexpire", arity: -3, flags: write | fast, keys: oneKey, run: expire(inMillis),
		syntax: "key milliseconds" + expireOptions, summary: "Makes a key expire after a time."},
	{name: "expireat", arity: -3, flags: write | fast, keys: oneKey, run: expire(atSeconds),
		syntax: "key unix-time-seconds" + expireOptions, summary: "Makes a key expire at a time."},
	{name: "pexpireat", arity: -3, flags: write | fast, keys: oneKey, run: expire(atMillis),
		syntax: "key unix-time-milliseconds" + expireOptions, summary: "Makes a key expire at a time."},
	{name: "ttl", arity: 2, flags: readOnly | fast, keys: oneKey, run: ttl(inSeconds),
		syntax: "key", summary: "Returns the seconds that a key has left."},
	{name: "pttl", arity: 2, flags: readOnly | fast, keys: oneKey, run: ttl(inMillis),
		syntax: "key", summary: "Returns the milliseconds that a key has left."},
	{name: "expiretime", arity: 2, flags: readOnly | fast, keys: oneKey, run: ttl(atSeconds),
		syntax: "key", summary: "Returns when a key expires, in Unix seconds."},
	{name: "pexpiretime", arity: 2, flags: readOnly | fast, keys: oneKey, run: ttl(atMillis),
		syntax: "key", summary: "Returns when a key expires, in Unix milliseconds."},
	{name: "persist", arity: 2, flags: write | fast, keys: oneKey, run: persistKey,
		syntax: "key", summary: "Stops a key from expiring."},
}}

// timeForm is a way in which clients write a deadline.
type timeForm struct {
	option   string
	unit     int64 // in milliseconds
	absolute bool  // in Unix wall time, which is not store time after the clock has stepped back
}

var (
	inSeconds = timeForm{"ex", 1000, false}
	inMillis  = timeForm{"px", 1, false}
	atSeconds = timeForm{"exat", 1000, true}
	atMillis  = timeForm{"pxat", 1, true}
	timeForms = [...]timeForm{inSeconds, inMillis, atSeconds, atMillis}
)

// origin returns the store time from which the form counts.
func (f timeForm) origin(c *Call) int64 {
	if f.absolute {
		return c.Tx.Offset()
	}
	return c.Tx.Millis()
}

// deadline converts n to store time. The result is positive, since 0 means none.
func (f timeForm) deadline(c *Call, n int64) (int64, error) {
	if n > math.MaxInt64/f.unit || n < math.MinInt64/f.unit {
		return 0, errExpireTime(c)
	}
	deadline, err := addChecked(max(n*f.unit, 0), f.origin(c))
	switch {
	case err != nil && f.absolute:
		return math.MaxInt64, nil
	case err != nil:
		return 0, errExpireTime(c)
	}
	return max(deadline, 1), nil
}

func (f timeForm) parsePositive(c *Call, arg []byte) (int64, error) {
	n, err := parseInt(arg)
	if err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, errExpireTime(c)
	}
	return f.deadline(c, n)
}

func errExpireTime(c *Call) error {
	return fmt.Errorf("invalid expire time in '%s' command", c.command.fullName)
}

// expireCondition is the options of EXPIRE.
type expireCondition struct{ nx, xx, gt, lt bool }

func (ec *expireCondition) parse(args [][]byte) error {
	for _, arg := range args {
		switch {
		case is(arg, "nx"):
			ec.nx = true
		case is(arg, "xx"):
			ec.xx = true
		case is(arg, "gt"):
			ec.gt = true
		case is(arg, "lt"):
			ec.lt = true
		default:
			return fmt.Errorf("Unsupported option %s", quoted(arg, maxQuoted))
		}
	}
	switch {
	case ec.nx && (ec.xx || ec.gt || ec.lt):
		return errors.New("NX and XX, GT or LT options at the same time are not compatible")
	case ec.gt && ec.lt:
		return errors.New("GT and LT options at the same time are not compatible")
	}
	return nil
}

func (ec *expireCondition) allows(old, deadline int64) bool {
	if old == 0 {
		return !ec.xx && !ec.gt
	}
	return !ec.nx && (!ec.gt || deadline > old) && (!ec.lt || deadline < old)
}

func expire(form timeForm) func(*Call) error {
	return func(c *Call) error {
		var condition expireCondition
		if err := condition.parse(c.Args[2:]); err != nil {
			return err
		}
		n, err := parseInt(c.Arg(1))
		if err != nil {
			return err
		}
		deadline, err := form.deadline(c, n)
		if err != nil {
			return err
		}
		key := c.Key(0)
		allowed := key.Exists() && condition.allows(key.Deadline(), deadline)
		if allowed {
			key.Expire(deadline)
		}
		return c.Reply.Flag(allowed)
	}
}

func ttl(form timeForm) func(*Call) error {
	const absent, endless = -2, -1
	return func(c *Call) error {
		switch key := c.Key(0); {
		case !key.Exists():
			return c.Reply.Int(absent)
		case key.End() == 0:
			return c.Reply.Int(endless)
		default:
			left, unit := uint64(key.End()-form.origin(c)), uint64(form.unit)
			return c.Reply.Int(int64(min((left+unit/2)/unit, math.MaxInt64)))
		}
	}
}

func persistKey(c *Call) error {
	expiring := c.Key(0).Deadline() != 0
	if expiring {
		c.Key(0).Expire(0)
	}
	return c.Reply.Flag(expiring)
}
