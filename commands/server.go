package commands

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"time"
)

var serverFamily = family{title: "Server", group: "server", category: "admin", commands: []command{
	{name: "info", arity: -1, flags: allShards, run: info,
		syntax: "[section [section ...]]", summary: "Describes the server and its state."},
	{name: "time", arity: 1, flags: fast, run: tellTime,
		summary: "Returns the wall time, in Unix seconds and microseconds."},
	{name: "command", arity: -1, run: commandInfo, subs: commandCommands,
		summary: "Describes all commands."},
	{name: "config", arity: -2, summary: "Reads and changes settings.", subs: []command{
		{name: "get", arity: -3, flags: admin | noScript, run: configGet,
			syntax: "pattern [pattern ...]", summary: "Returns the settings that match."},
		{name: "set", arity: -4, flags: admin | noScript, run: configSet, harmless: harmlessInConfigSet,
			syntax: "setting value [setting value ...]", summary: "Changes settings until the server stops."},
		{name: "resetstat", arity: 2, flags: admin | noScript, run: resetStats,
			summary: "Starts the totals of INFO again from 0."},
	}},
	{name: "monitor", arity: 1, flags: admin | noScript, run: startMonitor,
		summary: "Streams the commands of all clients, until RESET or QUIT."},
	{name: "slowlog", arity: -2, subs: slowLogCommands,
		summary: "Shows the commands that took long."},
	{name: "memory", arity: -2, summary: "Describes the use of memory.", subs: []command{
		{name: "usage", arity: -3, flags: readOnly, keys: keySpec{first: 2, last: 2, step: 1}, run: memoryUsage,
			syntax: "key [SAMPLES count]", summary: "Returns the bytes that a key takes. All of its elements count, whatever SAMPLES says."},
	}},
	{name: "role", arity: 1, flags: noScript | fast, run: tellRole,
		summary: "Says that the server is a master, with none of Redis's replicas."},
	{name: "module", arity: -2, summary: "Describes the modules that are built in.", subs: []command{
		{name: "list", arity: 2, flags: admin | noScript | needsData, run: listModules,
			summary: "Lists the modules that are built in."},
	}},
}}

func tellTime(c *Call) error {
	now := c.Tx.Now().Wall()
	if c.session.depth == 0 {
		wall, _ := c.session.engine.Clock.Read()
		now = time.Unix(0, wall)
	}
	c.Reply.Array(2)
	c.Reply.Bulk(strconv.AppendInt(c.digits[:0], now.Unix(), 10))
	return c.Reply.Bulk(strconv.AppendInt(c.digits[:0], int64(now.Nanosecond()/1000), 10))
}

func tellRole(c *Call) error {
	c.Reply.Array(3)
	c.Reply.BulkString("master")
	c.Reply.Int(0)
	c.Reply.Array(0)
	return nil
}

// memoryUsage checks SAMPLES and has no use for it: it bounds the work of an
// estimate, and the store knows the size of a collection without any.
func memoryUsage(c *Call) error {
	for option := range slices.Chunk(c.Args[1:], 2) {
		if len(option) < 2 || !is(option[0], "samples") {
			return errSyntax
		}
		if n, err := parseInt(option[1]); err != nil || n < 0 {
			return cmp.Or(err, errSyntax)
		}
	}
	if !c.Key(0).Exists() {
		return c.Reply.Null()
	}
	return c.Reply.Int(int64(c.Key(0).Bytes()))
}

func configGet(c *Call) error {
	var pairs [][2]string
	for name, value := range c.session.engine.Settings.All() {
		if slices.ContainsFunc(c.Args, func(pattern []byte) bool { return matchGlob(bytes.ToLower(pattern), name) }) {
			pairs = append(pairs, [2]string{name, value})
		}
	}
	c.Reply.Map(len(pairs))
	for _, pair := range pairs {
		c.Reply.Pair(pair[0], pair[1])
	}
	return nil
}

func configSet(c *Call) error {
	if len(c.Args)%2 != 0 {
		return errSyntax
	}
	pairs := make([]string, len(c.Args))
	for i, arg := range c.Args {
		pairs[i] = string(arg)
	}
	if err := c.session.engine.Settings.Set(pairs...); err != nil {
		return err
	}
	return c.Reply.OK()
}

func listModules(c *Call) error {
	w, modules := c.Reply, c.session.engine.table.modules()
	w.Array(len(modules))
	for _, name := range modules {
		w.Map(4)
		w.Pair("name", name)
		w.IntPair("ver", 1)
		w.Pair("path", "")
		w.BulkString("args")
		w.Array(0)
	}
	return nil
}
