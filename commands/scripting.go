package commands

import (
	"errors"

	"seep/commands/script"
	"seep/resp"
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

// A script's changes are kept until it ends, to be logged or undone, so they too
// need a limit. The bytes of its largest command do not count: that costs what it
// would outside a script, and a limiter that could not trim its log would be stuck.
const (
	maxScriptChanges = 1 << 20
	maxScriptBytes   = 64 << 20
	// flushBytes is what a flush counts as: it keeps every shard's old table for the undo.
	flushBytes = 512 << 10
)

var (
	errNoScript      = errors.New("NOSCRIPT No matching script. Please use EVAL.")
	errScriptChanges = script.Stopped("it makes more than %d changes, or changes more than %d MB", maxScriptChanges, maxScriptBytes>>20)
	errScriptReply   = script.Stopped("the reply to one of its commands is larger than %d MB", script.MaxMemory>>20)
)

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
		return 0, errors.New("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return 0, errors.New("ERR Number of keys can't be negative")
	}
	return int(n), err
}

func runScript(c *Call, s *script.Script, keys int) error {
	session, engine, host := c.session, c.session.engine, &c.session.host
	if s.Flags.Has(script.NoCluster) && engine.groups > 0 {
		return errors.New("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	}
	askedReadOnly, noWrites := c.command.flags&readOnly != 0, s.Flags.Has(script.NoWrites)
	if askedReadOnly && s.Flags.Has(script.Declared) && !noWrites {
		return errors.New("ERR Can not execute a script with write flag using *_ro command.")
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
			Host: host, TimeLimit: engine.Settings.Current().BusyReplyThreshold, Usage: &host.usage,
		})
	}
	if s.Flags.Has(script.AllowOOM) {
		return c.Tx.BeyondLimit(run)
	}
	return run()
}

// scriptHost runs a script's commands inside the transaction of its EVAL.
type scriptHost struct {
	session        *Session // nil between scripts
	readOnly       bool
	changes, bytes int // that the transaction had before the script
	largest        int // the most bytes that one command has added
	reply          resp.Writer

	// A transaction may start over, and its scripts go on with what they have used.
	usage    script.Usage         // of the running script
	usages   map[int]script.Usage // of the request's long scripts, by their place in it
	finished int                  // scripts in this attempt at the request
}

// Call implements script.Host.
func (h *scriptHost) Call(args [][]byte, protocol int) ([]byte, error) {
	h.reply.Rewind(0)
	h.reply.Proto = protocol
	cmd, refusal := h.resolve(args)
	if cmd == nil {
		h.reply.Error(refusal)
		return h.reply.Buf, nil
	}
	_, before := h.session.tx.Pending()
	switch failure, fatal := h.session.nest(cmd, args, &h.reply); {
	case fatal != nil:
		return nil, fatal
	case errors.Is(failure, resp.ErrReplyTooBig):
		return nil, errScriptReply
	}
	if cmd.flags&(write|allShards) == write|allShards {
		h.bytes -= flushBytes
	}
	changes, bytes := h.session.tx.Pending()
	h.largest = max(h.largest, bytes-before)
	if changes-h.changes > maxScriptChanges || bytes-h.bytes-h.largest > maxScriptBytes {
		return nil, errScriptChanges
	}
	return h.reply.Buf, nil
}

// resolve returns the command that a script calls, or else why it cannot.
func (h *scriptHost) resolve(args [][]byte) (cmd *command, refusal string) {
	switch cmd = h.session.engine.table.find(args); {
	case cmd == nil:
		return nil, "ERR Unknown Redis command called from script"
	case !cmd.accepts(len(args)):
		return nil, "ERR Wrong number of args calling Redis command from script"
	case cmd.flags&noScript != 0:
		return nil, "ERR This Redis command is not allowed from script"
	case cmd.flags&write != 0 && h.readOnly:
		return nil, "ERR Write commands are not allowed from read-only scripts."
	}
	return cmd, ""
}

// finish goes back to the client's database, since a script's SELECT is its own,
// and lets go of the arguments and replies of its commands, which may be big.
func (h *scriptHost) finish(db int, nested *Call) {
	const keptBytes = 4 << 10
	h.session.db, nested.Args = db, nil
	h.session.tx.Forget()
	h.session = nil
	h.keepUsage()
	if cap(h.reply.Buf) > keptBytes {
		h.reply.Buf = nil
	}
}

func (h *scriptHost) keepUsage() {
	if h.usage != (script.Usage{}) {
		if h.usages == nil {
			h.usages = make(map[int]script.Usage)
		}
		h.usages[h.finished] = h.usage
	}
	h.finished++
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
	if len(c.Args) > 1 || len(c.Args) == 1 && !is(c.Arg(0), "async") && !is(c.Arg(0), "sync") {
		return errors.New("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.session.engine.scripts.Flush()
	return c.Reply.OK()
}

func scriptKill(c *Call) error {
	if !c.session.engine.scripts.Kill() {
		return errors.New("NOTBUSY No scripts in execution right now.")
	}
	return c.Reply.OK()
}
