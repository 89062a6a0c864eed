package commands

import (
	"math/rand/v2"

	"seep/internal/resp"
	"seep/store"
	"seep/store/collection"
)

var setFamily = family{title: "Sets", group: "set", category: "set", commands: []command{
	{name: "sadd", arity: -3, flags: write | denyOOM | fast, keys: oneKey, run: sadd,
		syntax: "key member [member ...]", summary: "Adds members, and counts the new ones."},
	{name: "srem", arity: -3, flags: write | fast, keys: oneKey, run: removeElements(store.Set),
		syntax: "key member [member ...]", summary: "Removes members."},
	{name: "sismember", arity: 3, flags: readOnly | fast, keys: oneKey, run: lookUpOne(store.Set, presence),
		syntax: "key member", summary: "Tells whether a set has a member."},
	{name: "smismember", arity: -3, flags: readOnly | fast, keys: oneKey, run: lookUpMany(store.Set, presence),
		syntax: "key member [member ...]", summary: "Tells which of several members a set has."},
	{name: "smembers", arity: 2, flags: readOnly, keys: oneKey, run: listElements(store.Set, (*resp.Writer).Set, elementName),
		syntax: "key", summary: "Returns all members."},
	{name: "scard", arity: 2, flags: readOnly | fast, keys: oneKey, run: countElements(store.Set),
		syntax: "key", summary: "Counts the members."},
	{name: "spop", arity: -2, flags: write | fast, keys: oneKey, run: spop,
		syntax: "key [count]", summary: "Removes members at random, and returns them."},
	{name: "sscan", arity: -3, flags: readOnly, keys: oneKey, run: scanElements(store.Set),
		syntax: "key cursor [MATCH pattern] [COUNT count]", summary: "Returns some members and the cursor for the next."},
}}

func sadd(c *Call) error {
	members, err := c.Key(0).Collection(store.Set)
	if err != nil {
		return err
	}
	var added int64
	for _, name := range c.Args[1:] {
		if _, found := members.Get(name); !found {
			members.Put(collection.Element{Name: name})
			added++
		}
	}
	return c.Reply.Int(added)
}

func spop(c *Call) error {
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	members, err := c.Key(0).Collection(store.Set)
	if err != nil {
		return err
	}
	size := members.Len()
	if counted {
		c.Reply.Set(min(count, size))
	} else if size == 0 {
		return c.Reply.Null()
	}
	if count >= size {
		writeNames(c.Reply, &members, 0, size, false)
		c.Key(0).Delete()
		return nil
	}
	for popped := range count {
		if err := c.work(removalWork); err != nil {
			return err
		}
		name := members.At(rand.IntN(size - popped)).Name
		c.Reply.Bulk(name)
		members.Remove(name)
	}
	return nil
}
