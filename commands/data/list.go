package data

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"seep/commands/exec"
	"seep/commands/parse"
	"seep/store"
)

// Lists is the family of LPUSH.
var Lists = exec.Family{Title: "Lists", Group: "list", Category: "list", Rows: []exec.Row{
	{Name: "lpush", Arity: -3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: push(front),
		Syntax: "key element [element ...]", Summary: "Adds elements to the front, one after another."},
	{Name: "rpush", Arity: -3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: push(back),
		Syntax: "key element [element ...]", Summary: "Adds elements to the back."},
	{Name: "lpushx", Arity: -3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: pushIfExists(front),
		Syntax: "key element [element ...]", Summary: "Adds elements to the front of a list that exists."},
	{Name: "rpushx", Arity: -3, Flags: exec.Write | exec.DenyOOM | exec.Fast, Keys: exec.OneKey, Run: pushIfExists(back),
		Syntax: "key element [element ...]", Summary: "Adds elements to the back of a list that exists."},
	{Name: "lpop", Arity: -2, Flags: exec.Write | exec.Fast, Keys: exec.OneKey, Run: pop(front),
		Syntax: "key [count]", Summary: "Removes the first elements, and returns them."},
	{Name: "rpop", Arity: -2, Flags: exec.Write | exec.Fast, Keys: exec.OneKey, Run: pop(back),
		Syntax: "key [count]", Summary: "Removes the last elements, and returns them."},
	{Name: "llen", Arity: 2, Flags: exec.ReadOnly | exec.Fast, Keys: exec.OneKey, Run: countElements(store.List),
		Syntax: "key", Summary: "Counts the elements."},
	{Name: "lindex", Arity: 3, Flags: exec.ReadOnly, Keys: exec.OneKey, Run: lindex,
		Syntax: "key index", Summary: "Returns the element at an index."},
	{Name: "lset", Arity: 4, Flags: exec.Write | exec.DenyOOM, Keys: exec.OneKey, Run: lset,
		Syntax: "key index element", Summary: "Replaces the element at an index."},
	{Name: "lrange", Arity: 4, Flags: exec.ReadOnly, Keys: exec.OneKey, Run: lrange,
		Syntax: "key start stop", Summary: "Returns a range of elements."},
	{Name: "ltrim", Arity: 4, Flags: exec.Write, Keys: exec.OneKey, Run: ltrim,
		Syntax: "key start stop", Summary: "Removes all but a range of elements."},
	{Name: "lrem", Arity: 4, Flags: exec.Write, Keys: exec.OneKey, Run: lrem,
		Syntax: "key count element", Summary: "Removes elements that are equal to the one given."},
}}

func push(end side) exec.Handler {
	return func(c *exec.Call) error {
		list, err := c.Key(0).Collection(store.List)
		if err != nil {
			return err
		}
		size, elements := list.Len(), c.Args[1:]
		if end == front && len(elements) > 1 {
			elements = slices.Clone(elements) // the call may be run again
			slices.Reverse(elements)
		}
		at, _ := endRun(size, 0, end)
		list.Replace(at, at, elements...)
		return c.Reply.Int(int64(size + len(elements)))
	}
}

func pushIfExists(end side) exec.Handler {
	add := push(end)
	return func(c *exec.Call) error {
		if !c.Key(0).Exists() {
			return c.Reply.Int(0)
		}
		return add(c)
	}
}

func pop(end side) exec.Handler {
	return func(c *exec.Call) error {
		if len(c.Args) > 2 {
			return c.Row.ErrArity()
		}
		count, counted, err := parsePopCount(c)
		if err != nil {
			return err
		}
		list, err := c.Key(0).Collection(store.List)
		from, to := endRun(list.Len(), count, end)
		switch {
		case err != nil:
			return err
		case list.Empty() && counted:
			return c.Reply.NullArray()
		case list.Empty():
			return c.Reply.Null()
		case counted:
			c.Reply.Array(to - from)
		}
		writeNames(c.Reply, &list, from, to, end == back)
		list.Replace(from, to)
		return nil
	}
}

// listIndex returns the call's list and the index that it names, or -1 if there is no such element.
func listIndex(c *exec.Call) (list store.Collection, index int, err error) {
	if list, err = c.Key(0).Collection(store.List); err != nil || list.Empty() {
		return list, -1, err
	}
	n, err := parse.Int(c.Arg(1))
	size := int64(list.Len())
	if n < -size || n >= size {
		return list, -1, err
	}
	return list, int((n + size) % size), err
}

func lindex(c *exec.Call) error {
	list, index, err := listIndex(c)
	switch {
	case err != nil:
		return err
	case index < 0:
		return c.Reply.Null()
	}
	return c.Reply.Bulk(list.At(index).Name)
}

func lset(c *exec.Call) error {
	list, index, err := listIndex(c)
	switch {
	case err != nil:
		return err
	case list.Empty():
		return parse.ErrNoSuchKey
	case index < 0:
		return errors.New("index out of range")
	}
	list.Replace(index, index+1, c.Arg(2))
	return c.Reply.OK()
}

// listRun returns the call's list and the run of its elements that the call names.
func listRun(c *exec.Call) (list store.Collection, from, to int, err error) {
	r, err := parseIndexRange(c.Arg(1), c.Arg(2))
	if err == nil {
		list, err = c.Key(0).Collection(store.List)
		from, to = r.within(list.Len())
	}
	return list, from, to, err
}

func lrange(c *exec.Call) error {
	list, from, to, err := listRun(c)
	if err != nil {
		return err
	}
	c.Reply.Array(to - from)
	writeNames(c.Reply, &list, from, to, false)
	return nil
}

func ltrim(c *exec.Call) error {
	list, from, to, err := listRun(c)
	if err != nil {
		return err
	}
	list.Replace(to, list.Len())
	list.Replace(0, from)
	return c.Reply.OK()
}

func lrem(c *exec.Call) error {
	count, err := parse.Int(c.Arg(1))
	if err != nil {
		return err
	}
	if count == math.MinInt64 {
		return fmt.Errorf("value is out of range, value must between %d and %d", -math.MaxInt64, math.MaxInt64)
	}
	list, err := c.Key(0).Collection(store.List)
	if err != nil {
		return err
	}
	runs, matches := findRuns(&list, c.Arg(2), count)
	if count >= 0 {
		slices.Reverse(runs) // so that removing one does not move the next
	}
	for _, r := range runs {
		if err := c.Work(removalWork); err != nil {
			return err
		}
		list.Replace(r.from, r.to)
	}
	return c.Reply.Int(matches)
}

// run is the elements from one index up to another.
type run struct{ from, to int }

// findRuns returns the runs of a list's elements that equal the given one, in
// the order found. It takes count as LREM does.
func findRuns(list *store.Collection, element []byte, count int64) (runs []run, matches int64) {
	size, index, step, inRun := list.Len(), 0, 1, false
	if count < 0 {
		index, step = size-1, -1
	}
	for e := range list.Range(0, size, count < 0) {
		equal := bytes.Equal(e.Name, element)
		if equal {
			if !inRun {
				runs = append(runs, run{index, index})
			}
			r := &runs[len(runs)-1]
			r.from, r.to = min(r.from, index), max(r.to, index+1)
			matches++
			if matches == max(count, -count) {
				break
			}
		}
		index, inRun = index+step, equal
	}
	return runs, matches
}
