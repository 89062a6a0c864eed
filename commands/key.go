package commands

import (
	"seep/commands/budget"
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
	if !atMostFlushMode(c.Args) {
		return errSyntax
	}
	before, _ := c.Tx.Pending()
	err := c.inAllShards(func() {
		for db := from; db < to; db++ {
			c.Tx.Flush(db)
		}
	})
	if err == nil && c.session.depth > 0 {
		// Each change is a shard's table, which stays until the transaction ends
		// and takes this much if it has only one key.
		const tableBytes = 10 << 10
		after, _ := c.Tx.Pending()
		err = c.memory().Add(budget.Flushed, (after-before)*tableBytes)
	}
	if err != nil {
		return err
	}
	return c.Reply.OK()
}
