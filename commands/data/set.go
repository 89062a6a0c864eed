package data

import (
	"math/rand/v2"

	"seep/commands/exec"
	"seep/internal/resp"
	"seep/store"
	"seep/store/collection"
)

// Sets is the family of SADD.
var Sets = exec.Family{Title: "Sets", Group: "set", Category: "set", Rows: []exec.Row{
	{Name: "sadd", Arity: -3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: sadd,
		Syntax: "key member [member ...]", Summary: "Adds members, and counts the new ones."},
	{Name: "srem", Arity: -3, Flags: exec.Write | exec.Fast, Keys: exec.OneKey, Run: removeElements(store.Set),
		Syntax: "key member [member ...]", Summary: "Removes members."},
	{Name: "sismember", Arity: 3, Flags: exec.ReadOnly | exec.Fast, Keys: exec.OneKey, Run: lookUpOne(store.Set, presence),
		Syntax: "key member", Summary: "Tells whether a set has a member."},
	{Name: "smismember", Arity: -3, Flags: exec.ReadOnly | exec.Fast, Keys: exec.OneKey, Run: lookUpMany(store.Set, presence),
		Syntax: "key member [member ...]", Summary: "Tells which of several members a set has."},
	{Name: "smembers", Arity: 2, Flags: exec.ReadOnly, Keys: exec.OneKey, Run: listElements(store.Set, (*resp.Writer).Set, elementName),
		Syntax: "key", Summary: "Returns all members."},
	{Name: "scard", Arity: 2, Flags: exec.ReadOnly | exec.Fast, Keys: exec.OneKey, Run: countElements(store.Set),
		Syntax: "key", Summary: "Counts the members."},
	{Name: "spop", Arity: -2, Flags: exec.Write | exec.Fast, Keys: exec.OneKey, Run: spop,
		Syntax: "key [count]", Summary: "Removes members at random, and returns them."},
	{Name: "sscan", Arity: -3, Flags: exec.ReadOnly, Keys: exec.OneKey, Run: scanElements(store.Set),
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Returns some members and the cursor for the next."},
}}

func sadd(c *exec.Call) error {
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

func spop(c *exec.Call) error {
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
		if err := c.Work(removalWork); err != nil {
			return err
		}
		name := members.At(rand.IntN(size - popped)).Name
		c.Reply.Bulk(name)
		members.Remove(name)
	}
	return nil
}
