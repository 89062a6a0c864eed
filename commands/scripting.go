package commands

import (
	"errors"

	"seep/commands/script"
	"seep/internal/errcode"
)

const (
	evalSyntax    = "script numkeys [key [key ...]] [arg [arg ...]]"
	evalSHASyntax = "sha1 numkeys [key [key ...]] [arg [arg ...]]"
)

var scriptKeys = keySpec{first: 3, step: 1, counted: true}

var scriptingFamily = family{title: "Scripts", group: "scripting", category: "scripting", commands: []command{
	{name: "eval", arity: -3, flags: noScript, keys: scriptKeys, run: eval,
		syntax: evalSyntax, summary: "Runs a Lua script as one command."},
	{name: "evalsha", arity: -3, flags: noScript, keys: scriptKeys, run: evalSHA,
		syntax: evalSHASyntax, summary: "Runs a script that the server has seen, by its SHA-1."},
	{name: "eval_ro", arity: -3, flags: readOnly | noScript, keys: scriptKeys, run: eval,
		syntax: evalSyntax, summary: "Runs a Lua script that may not write."},
	{name: "evalsha_ro", arity: -3, flags: readOnly | noScript, keys: scriptKeys, run: evalSHA,
		syntax: evalSHASyntax, summary: "Runs a script that may not write, by its SHA-1."},
	{name: "script", arity: -2, summary: "Manages scripts.", subs: []command{
		{name: "load", arity: 3, flags: noScript, run: scriptLoad,
			syntax: "script", summary: "Keeps a script for EVALSHA, and returns its SHA-1."},
		{name: "exists", arity: -3, flags: noScript, run: scriptExists,
			syntax: "sha1 [sha1 ...]", summary: "Tells which of the scripts the server has."},
		{name: "flush", arity: -2, flags: noScript, run: scriptFlush,
			syntax: "[ASYNC|SYNC]", summary: "Forgets all scripts."},
		{name: "kill", arity: 2, flags: noScript, run: scriptKill,
			summary: "Stops the scripts that are running, and undoes their writes."},
	}},
}}

var errNoScript = errcode.NoScript.New("No matching script. Please use EVAL.")

func eval(c *Call) error {
	keys, err := parseNumKeys(c)
	if err != nil {
		return err
	}
	s, err := c.session.engine.scripts.Compile(c.Arg(0))
	if err != nil {
		return err
	}
	return runScript(c, s, keys)
}

func evalSHA(c *Call) error {
	const shaLength = 40
	keys, err := parseNumKeys(c)
	if err != nil && len(c.Arg(0)) == shaLength {
		return err
	}
	s := c.session.engine.scripts.Find(c.Arg(0))
	if s == nil {
		return errNoScript
	}
	return runScript(c, s, keys)
}

func parseNumKeys(c *Call) (int, error) {
	n, err := parseInt(c.Arg(1))
	switch {
	case n > int64(len(c.Args)-2):
		return 0, errors.New("Number of keys can't be greater than number of args")
	case n < 0:
		return 0, errors.New("Number of keys can't be negative")
	}
	return int(n), err
}

func runScript(c *Call, s *script.Script, keys int) error {
	session, engine, host := c.session, c.session.engine, &c.session.host
	if s.Flags.Has(script.NoCluster) && engine.groups > 0 {
		return errors.New("Can not run script on cluster, 'no-cluster' flag is set.")
	}
	askedReadOnly, noWrites := c.command.flags&readOnly != 0, s.Flags.Has(script.NoWrites)
	if askedReadOnly && s.Flags.Has(script.Declared) && !noWrites {
		return errors.New("Can not execute a script with write flag using *_ro command.")
	}
	if session.depth == 0 {
		session.restartNested()
	}
	host.session, host.readOnly = session, askedReadOnly || noWrites
	host.changes, host.bytes = c.Tx.Pending()
	host.largest, host.reply.Max = 0, script.MaxMemory
	defer host.finish(session.db, &session.calls[session.depth+1])
	host.usage = host.usages[host.finished]

	run := func() error {
		return engine.scripts.Run(c.Reply, script.Job{
			Script: s, Keys: c.Args[2 : 2+keys], Args: c.Args[2+keys:],
			Host: host, TimeLimit: engine.Settings.Current().BusyReplyThreshold, Usage: &host.usage, Memory: c.memory(),
		})
	}
	if s.Flags.Has(script.AllowOOM) {
		return c.Tx.BeyondLimit(run)
	}
	return run()
}

func scriptLoad(c *Call) error {
	s, err := c.session.engine.scripts.Load(c.Arg(0))
	if err != nil {
		return err
	}
	return c.Reply.BulkString(s.SHA)
}

func scriptExists(c *Call) error {
	c.Reply.Array(len(c.Args))
	for _, sha := range c.Args {
		c.Reply.Flag(c.session.engine.scripts.Find(sha) != nil)
	}
	return nil
}

func scriptFlush(c *Call) error {
	if !atMostFlushMode(c.Args) {
		return errors.New("SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.session.engine.scripts.Flush()
	return c.Reply.OK()
}

func scriptKill(c *Call) error {
	if !c.session.engine.scripts.Kill() {
		return errcode.NotBusy.New("No scripts in execution right now.")
	}
	return c.Reply.OK()
}
