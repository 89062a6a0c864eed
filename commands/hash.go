package commands

import (
	"errors"
	"strconv"

	"seep/internal/resp"
	"seep/store"
	"seep/store/collection"
)

var hashFamily = family{title: "Hashes", group: "hash", category: "hash", commands: []command{
	{name: "hset", arity: -4, flags: write | denyOOM | fast, keys: oneKey, run: hset,
		syntax: "key field value [field value ...]", summary: "Stores fields, and counts the new ones."},
	{name: "hmset", arity: -4, flags: write | denyOOM | fast, keys: oneKey, run: hmset,
		syntax: "key field value [field value ...]", summary: "Stores fields."},
	{name: "hsetnx", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: hsetIfAbsent,
		syntax: "key field value", summary: "Stores a field unless it exists."},
	{name: "hget", arity: 3, flags: readOnly | fast, keys: oneKey, run: lookUpOne(store.Hash, fieldValue),
		syntax: "key field", summary: "Returns the value of a field."},
	{name: "hmget", arity: -3, flags: readOnly | fast, keys: oneKey, run: lookUpMany(store.Hash, fieldValue),
		syntax: "key field [field ...]", summary: "Returns the values of several fields."},
	{name: "hgetall", arity: 2, flags: readOnly, keys: oneKey, run: listElements(store.Hash, (*resp.Writer).Map, elementName, fieldValue),
		syntax: "key", summary: "Returns all fields with their values."},
	{name: "hkeys", arity: 2, flags: readOnly, keys: oneKey, run: listElements(store.Hash, (*resp.Writer).Array, elementName),
		syntax: "key", summary: "Returns all fields."},
	{name: "hvals", arity: 2, flags: readOnly, keys: oneKey, run: listElements(store.Hash, (*resp.Writer).Array, fieldValue),
		syntax: "key", summary: "Returns the values of all fields."},
	{name: "hdel", arity: -3, flags: write | fast, keys: oneKey, run: removeElements(store.Hash),
		syntax: "key field [field ...]", summary: "Deletes fields."},
	{name: "hlen", arity: 2, flags: readOnly | fast, keys: oneKey, run: countElements(store.Hash),
		syntax: "key", summary: "Counts the fields."},
	{name: "hexists", arity: 3, flags: readOnly | fast, keys: oneKey, run: lookUpOne(store.Hash, presence),
		syntax: "key field", summary: "Tells whether a field exists."},
	{name: "hstrlen", arity: 3, flags: readOnly | fast, keys: oneKey, run: lookUpOne(store.Hash, fieldLength),
		syntax: "key field", summary: "Returns the length of a field's value."},
	{name: "hincrby", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: hincrBy,
		syntax: "key field increment", summary: "Adds to the integer in a field."},
	{name: "hincrbyfloat", arity: 4, flags: write | denyOOM | fast, keys: oneKey, run: hincrByFloat,
		syntax: "key field increment", summary: "Adds to the decimal number in a field."},
	{name: "hscan", arity: -3, flags: readOnly, keys: oneKey, run: scanElements(store.Hash),
		syntax: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", summary: "Returns some fields and the cursor for the next."},
}}

func fieldValue(w *resp.Writer, e collection.Element, found bool) error {
	if !found {
		return w.Null()
	}
	return w.Bulk(e.Value)
}

func fieldLength(w *resp.Writer, e collection.Element, _ bool) error {
	return w.Int(int64(len(e.Value)))
}

func hset(c *Call) error {
	added, err := setFields(c)
	if err != nil {
		return err
	}
	return c.Reply.Int(added)
}

func hmset(c *Call) error {
	if _, err := setFields(c); err != nil {
		return err
	}
	return c.Reply.OK()
}

func setFields(c *Call) (added int64, err error) {
	if len(c.Args)%2 == 0 {
		return 0, c.command.errArity()
	}
	hash, err := c.Key(0).Collection(store.Hash)
	if err != nil {
		return 0, err
	}
	for args := c.Args[1:]; len(args) > 0; args = args[2:] {
		if hash.Put(collection.Element{Name: args[0], Value: args[1]}) {
			added++
		}
	}
	return added, nil
}

func hsetIfAbsent(c *Call) error {
	hash, err := c.Key(0).Collection(store.Hash)
	if err != nil {
		return err
	}
	_, found := hash.Get(c.Arg(1))
	return c.Reply.Flag(!found && hash.Put(collection.Element{Name: c.Arg(1), Value: c.Arg(2)}))
}

// fieldNumber returns the call's hash, and the text of the number in its field.
func fieldNumber(c *Call) (hash store.Collection, text []byte, err error) {
	if hash, err = c.Key(0).Collection(store.Hash); err != nil {
		return hash, nil, err
	}
	if e, found := hash.Get(c.Arg(1)); found {
		return hash, e.Value, nil
	}
	return hash, append(c.digits[:0], '0'), nil
}

func hincrBy(c *Call) error {
	increment, err := parseInt(c.Arg(2))
	if err != nil {
		return err
	}
	hash, text, err := fieldNumber(c)
	if err != nil {
		return err
	}
	n, ok := resp.ParseInt(text)
	if !ok {
		return errors.New("hash value is not an integer")
	}
	if n, err = addChecked(n, increment); err != nil {
		return err
	}
	hash.Put(collection.Element{Name: c.Arg(1), Value: strconv.AppendInt(c.digits[:0], n, 10)})
	return c.Reply.Int(n)
}

func hincrByFloat(c *Call) error {
	increment, ok := parseLongDouble(c.Arg(2))
	if !ok {
		return errNotFloat
	}
	if increment.IsInf() {
		return errors.New("value is NaN or Infinity")
	}
	hash, text, err := fieldNumber(c)
	if err != nil {
		return err
	}
	value, ok := parseLongDouble(text)
	if !ok {
		return errors.New("hash value is not a float")
	}
	sum, err := addLongDoubles(value, increment)
	if err != nil {
		return err
	}
	hash.Put(collection.Element{Name: c.Arg(1), Value: sum})
	return c.Reply.Bulk(sum)
}
