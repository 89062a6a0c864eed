package commands

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"seep/store"
)

var keyFamily = family{title: "Keys", group: "generic", category: "keyspace", commands: []command{
	{name: "del", arity: -2, flags: write, keys: allKeys, run: countKeys((*store.Key).Delete),
		syntax: "key [key ...]", summary: "Deletes keys."},
	{name: "unlink", arity: -2, flags: write | fast, keys: allKeys, run: countKeys((*store.Key).Delete),
		syntax: "key [key ...]", summary: "Deletes keys."},
	{name: "exists", arity: -2, flags: readOnly | fast, keys: allKeys, run: countKeys((*store.Key).Exists),
		syntax: "key [key ...]", summary: "Counts the keys that exist."},
	{name: "touch", arity: -2, flags: readOnly | fast, keys: allKeys, run: countKeys((*store.Key).Exists),
		syntax: "key [key ...]", summary: "Marks keys as used, for eviction, and counts those that exist."},
	{name: "type", arity: 2, flags: readOnly | fast, keys: oneKey, run: keyType,
		syntax: "key", summary: "Returns the type of a key."},
	{name: "rename", arity: 3, flags: write, keys: twoKeys, run: rename,
		syntax: "key newkey", summary: "Renames a key, over whatever has the new name."},
	{name: "renamenx", arity: 3, flags: write | fast, keys: twoKeys, run: renameIfAbsent,
		syntax: "key newkey", summary: "Renames a key unless the new name is taken."},
	{name: "keys", arity: 2, flags: readOnly | allShards, run: listKeys,
		syntax: "pattern", summary: "Returns all keys that match a pattern."},
	{name: "scan", arity: -2, flags: readOnly | allShards, run: scan,
		syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]", summary: "Returns some keys and the cursor for the next."},
	{name: "dbsize", arity: 1, flags: readOnly | allShards, run: dbSize,
		summary: "Counts the keys of the database."},
	{name: "flushdb", arity: -1, flags: write | allShards, run: flushDB,
		syntax: "[ASYNC|SYNC]", summary: "Deletes all keys of the database."},
	{name: "flushall", arity: -1, flags: write | allShards, run: flushAll,
		syntax: "[ASYNC|SYNC]", summary: "Deletes all keys."},
}}

// countKeys returns a handler that replies with the number of keys for which do is true.
func countKeys(do func(*store.Key) bool) func(*Call) error {
	return func(c *Call) error {
		var n int64
		for _, key := range c.keys {
			if do(key) {
				n++
			}
		}
		return c.Reply.Int(n)
	}
}

func keyType(c *Call) error { return c.Reply.Status(c.Key(0).Kind().String()) }

func rename(c *Call) error {
	if !c.Key(0).Exists() {
		return errNoSuchKey
	}
	c.Key(0).Rename(c.Key(1))
	return c.Reply.OK()
}

func renameIfAbsent(c *Call) error {
	if !c.Key(0).Exists() {
		return errNoSuchKey
	}
	absent := !c.Key(1).Exists()
	if absent {
		c.Key(0).Rename(c.Key(1))
	}
	return c.Reply.Flag(absent)
}

// scanOptions say which keys a scan returns, and how many it looks at.
type scanOptions struct {
	pattern, kind []byte // nil for any
	count         int
	noValues      bool
}

// parse reads the options for a scan of a kind of collection, or of keys if that is [store.None].
func (o *scanOptions) parse(args [][]byte, of store.Kind) error {
	for o.count = 10; len(args) > 0; {
		switch {
		case is(args[0], "novalues") && of != store.Hash:
			return errors.New("ERR NOVALUES option can only be used in HSCAN")
		case is(args[0], "novalues"):
			o.noValues, args = true, args[1:]
			continue
		case len(args) < 2:
			return errSyntax
		case is(args[0], "match"):
			o.pattern = args[1]
		case is(args[0], "type") && of == store.None:
			o.kind = args[1]
		case is(args[0], "count"):
			n, err := parseInt(args[1])
			if err != nil {
				return err
			}
			if n < 1 {
				return errSyntax
			}
			o.count = int(n)
		default:
			return errSyntax
		}
		args = args[2:]
	}
	return nil
}

// parseCursor is as lenient as C's strtoull, with which Redis reads a cursor.
func parseCursor(arg []byte) (uint64, error) {
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(arg, " \t\n\v\f\r"), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	cursor, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil || negative && cursor != 0 {
		return 0, errors.New("ERR invalid cursor")
	}
	return cursor, nil
}

// scanKeys returns matching keys from the cursor on, and where to go on, or 0.
func scanKeys(c *Call, cursor store.Cursor, o scanOptions) (names []string, next store.Cursor, err error) {
	// Patterns can be slow, so they are matched with no shard held.
	const perVisit = 1024
	var seen []string
	for left := o.count; left > 0 && cursor < store.End && err == nil; {
		from := cursor
		seen, cursor = seen[:0], from.NextShard() // in case another node serves this one
		err = c.inShard(from.Shard(), func() {
			seen = seen[:0]
			cursor = c.Tx.Scan(c.session.db, from, min(left, perVisit), func(name []byte, kind store.Kind) {
				if left--; o.kind == nil || is(o.kind, kind.String()) {
					seen = append(seen, string(name))
				}
			})
		})
		for _, name := range seen {
			if o.pattern == nil || matchGlob(o.pattern, name) {
				names = append(names, name)
			}
		}
	}
	if cursor >= store.End {
		cursor = 0
	}
	return names, cursor, err
}

func listKeys(c *Call) error {
	names, _, err := scanKeys(c, 0, scanOptions{pattern: c.Arg(0), count: math.MaxInt})
	if err != nil {
		return err
	}
	return c.Reply.Strings(names...)
}

func scan(c *Call) error {
	cursor, err := parseCursor(c.Arg(0))
	if err != nil {
		return err
	}
	var o scanOptions
	if err := o.parse(c.Args[1:], store.None); err != nil {
		return err
	}
	names, next, err := scanKeys(c, store.Cursor(cursor), o)
	if err != nil {
		return err
	}
	return writeScan(c, uint64(next), names)
}

func writeScan(c *Call, next uint64, found []string) error {
	c.Reply.Array(2)
	c.Reply.BulkString(strconv.FormatUint(next, 10))
	return c.Reply.Strings(found...)
}

func dbSize(c *Call) error {
	var size store.Size
	for shard := range store.Shards {
		before := size
		err := c.inShard(shard, func() {
			c.Tx.Settle(shard, c.session.db)
			size = before // it may run again
			c.Tx.AddSize(&size, shard, c.session.db)
		})
		if err != nil {
			return err
		}
	}
	return c.Reply.Int(int64(size.Keys))
}

func flushDB(c *Call) error  { return flush(c, c.session.db, c.session.db+1) }
func flushAll(c *Call) error { return flush(c, 0, store.Databases) }

func flush(c *Call, from, to int) error {
	// Either way the keys are gone, and their memory is free, before the reply.
	if len(c.Args) > 1 || len(c.Args) == 1 && !is(c.Arg(0), "async") && !is(c.Arg(0), "sync") {
		return errSyntax
	}
	err := c.inAllShards(func() {
		for db := from; db < to; db++ {
			c.Tx.Flush(db)
		}
	})
	if err != nil {
		return err
	}
	return c.Reply.OK()
}
