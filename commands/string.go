package commands

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strconv"

	"seep/store"
)

const expirySyntax = "EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds"

var stringFamily = family{title: "Strings", group: "string", category: "string", commands: []command{
	{name: "get", arity: 2, flags: readOnly | fast, keys: oneKey, run: get,
		syntax: "key", summary: "Returns a string."},
	{name: "set", arity: -3, flags: write | denyOOM | fast, keys: oneKey, run: set,
		syntax:  "key value [NX|XX|IFEQ ifeq-value|IFNE ifne-value] [GET] [" + expirySyntax + "|KEEPTTL]",
		summary: "Stores a string, whatever the key held."},
	{name: "setex", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: setExpiring(inSeconds),
		syntax: "key seconds value", summary: "Stores a string that expires."},
	{name: "psetex", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: setExpiring(inMillis),
		syntax: "key milliseconds value", summary: "Stores a string that expires."},
	{name: "setnx", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: setIfAllAbsent,
		syntax: "key value", summary: "Stores a string unless the key exists."},
	{name: "getex", arity: -2, flags: write | fast, keys: oneKey, run: getEx,
		syntax: "key [" + expirySyntax + "|PERSIST]", summary: "Returns a string and changes when it expires."},
	{name: "getdel", arity: 2, flags: write | fast, keys: oneKey, run: getDel,
		syntax: "key", summary: "Returns a string and deletes it."},
	{name: "getset", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: getSet,
		syntax: "key value", summary: "Stores a string and returns the one before."},
	{name: "mget", arity: -2, flags: readOnly | fast, keys: allKeys, run: mget,
		syntax: "key [key ...]", summary: "Returns several strings."},
	{name: "mset", arity: -3, flags: write | denyOOM, keys: keyPairs, run: mset,
		syntax: "key value [key value ...]", summary: "Stores several strings at once."},
	{name: "msetnx", arity: -3, flags: write | denyOOM, keys: keyPairs, run: setIfAllAbsent,
		syntax: "key value [key value ...]", summary: "Stores several strings if none of the keys exists."},
	{name: "incr", arity: 2, flags: write | denyOOM | fast, keys: oneKey, run: incr,
		syntax: "key", summary: "Adds one to an integer."},
	{name: "decr", arity: 2, flags: write | denyOOM | fast, keys: oneKey, run: decr,
		syntax: "key", summary: "Takes one from an integer."},
	{name: "incrby", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: incrBy,
		syntax: "key increment", summary: "Adds to an integer."},
	{name: "decrby", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: decrBy,
		syntax: "key decrement", summary: "Takes from an integer."},
	{name: "incrbyfloat", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: incrByFloat,
		syntax: "key increment", summary: "Adds to a decimal number."},
	{name: "increx", arity: -2, flags: write | denyOOM | fast, keys: oneKey, run: increx,
		syntax:  "key [BYFLOAT float|BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [" + expirySyntax + "|PERSIST] [ENX]",
		summary: "Adds to a number within bounds, and sets when it expires."},
	{name: "append", arity: 3, flags: write | denyOOM | fast, keys: oneKey, run: appendString,
		syntax: "key value", summary: "Adds to the end of a string."},
	{name: "strlen", arity: 2, flags: readOnly | fast, keys: oneKey, run: strlen,
		syntax: "key", summary: "Returns the length of a string."},
	{name: "getrange", arity: 4, flags: readOnly, keys: oneKey, run: getRange,
		syntax: "key start end", summary: "Returns part of a string."},
	{name: "setrange", arity: 4, flags: write | denyOOM, keys: oneKey, run: setRange,
		syntax: "key offset value", summary: "Overwrites part of a string."},
}}

var (
	errOverflow      = errors.New("increment or decrement would overflow")
	errStringTooLong = errors.New("string exceeds maximum allowed size (proto-max-bulk-len)")
)

func get(c *Call) error {
	value, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	return c.Reply.BulkOrNull(value)
}

func getDel(c *Call) error {
	if err := get(c); err != nil {
		return err
	}
	c.Key(0).Delete()
	return nil
}

func getSet(c *Call) error {
	if err := get(c); err != nil {
		return err
	}
	c.Key(0).Set(store.String, c.Arg(1), 0)
	return nil
}

func mget(c *Call) error {
	c.Reply.Array(len(c.keys))
	for _, key := range c.keys {
		value, _ := key.Get(store.String) // another kind reads as absent
		c.Reply.BulkOrNull(value)
	}
	return nil
}

func mset(c *Call) error {
	if len(c.Args)%2 != 0 {
		return c.command.errArity()
	}
	setAll(c)
	return c.Reply.OK()
}

func setIfAllAbsent(c *Call) error {
	if len(c.Args)%2 != 0 {
		return c.command.errArity()
	}
	absent := !slices.ContainsFunc(c.keys, (*store.Key).Exists)
	if absent {
		setAll(c)
	}
	return c.Reply.Flag(absent)
}

func setAll(c *Call) {
	for i, key := range c.keys {
		if c.Tx.Err() != nil {
			return // it will all be undone, so take no more memory
		}
		key.Set(store.String, c.Arg(2*i+1), 0)
	}
}

func incr(c *Call) error { return addToInteger(c, 1) }
func decr(c *Call) error { return addToInteger(c, -1) }

func incrBy(c *Call) error {
	n, err := parseInt(c.Arg(1))
	if err != nil {
		return err
	}
	return addToInteger(c, n)
}

func decrBy(c *Call) error {
	n, err := parseInt(c.Arg(1))
	if err != nil {
		return err
	}
	if n == math.MinInt64 {
		return errors.New("decrement would overflow")
	}
	return addToInteger(c, -n)
}

func addToInteger(c *Call, increment int64) error {
	var n int64
	text, err := c.Key(0).Get(store.String)
	if text != nil {
		n, err = parseInt(text)
	}
	if err != nil {
		return err
	}
	if n, err = addChecked(n, increment); err != nil {
		return err
	}
	digits := strconv.AppendInt(c.digits[:0], n, 10)
	c.Key(0).Update(store.String, digits)
	return c.Reply.Digits(digits)
}

func addChecked(a, b int64) (int64, error) {
	sum := a + b
	if (sum > a) != (b > 0) {
		return 0, errOverflow
	}
	return sum, nil
}

func incrByFloat(c *Call) error {
	text, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	if text == nil {
		text = []byte("0")
	}
	value, ok := parseLongDouble(text)
	increment, ok2 := parseLongDouble(c.Arg(1))
	if !ok || !ok2 {
		return errNotFloat
	}
	sum, err := addLongDoubles(value, increment)
	if err != nil {
		return err
	}
	c.Key(0).Update(store.String, sum)
	return c.Reply.Bulk(sum)
}

func strlen(c *Call) error {
	value, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	return c.Reply.Int(int64(len(value)))
}

func getRange(c *Call) error {
	r, err := parseIndexRange(c.Arg(1), c.Arg(2))
	if err != nil {
		return err
	}
	value, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	// Unlike the end of a list's range, one before the first byte counts as that byte.
	start, end := r.start, r.stop
	if start < 0 && end < 0 && start > end {
		return c.Reply.Bulk(nil)
	}
	size := int64(len(value))
	if start < 0 {
		start = max(start+size, 0)
	}
	if end < 0 {
		end = max(end+size, 0)
	}
	if end = min(end, size-1); start > end {
		return c.Reply.Bulk(nil)
	}
	return c.Reply.Bulk(value[start : end+1])
}

func appendString(c *Call) error {
	value, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	return overwrite(c, value, int64(len(value)), c.Arg(1))
}

func setRange(c *Call) error {
	offset, err := parseInt(c.Arg(1))
	if err != nil {
		return err
	}
	if offset < 0 {
		return errors.New("offset is out of range")
	}
	value, err := c.Key(0).Get(store.String)
	if err != nil {
		return err
	}
	if len(c.Arg(2)) == 0 {
		return c.Reply.Int(int64(len(value)))
	}
	return overwrite(c, value, offset, c.Arg(2))
}

// overwrite writes part into the call's string, which holds value, at an
// offset that may be past its end.
func overwrite(c *Call, value []byte, offset int64, part []byte) error {
	if offset > c.session.engine.Settings.Current().ProtoMaxBulkLen-int64(len(part)) {
		return errStringTooLong
	}
	at := min(int(offset), len(value))
	if gap := int(offset) - at; gap > 0 {
		part = append(bytes.Repeat([]byte{0}, gap), part...)
	}
	if value == nil {
		c.Key(0).Set(store.String, part, 0)
	} else {
		c.Key(0).Splice(at, min(len(part), len(value)-at), part)
	}
	return c.Reply.Int(int64(max(len(value), at+len(part))))
}
