package commands

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"seep/internal/resp"
)

var commandCommands = []command{
	{name: "count", arity: 2, run: commandCount,
		summary: "Counts the commands."},
	{name: "info", arity: -2, run: commandInfo,
		syntax: "[command-name [command-name ...]]", summary: "Returns the arity, flags and key positions of commands."},
	{name: "docs", arity: -2, run: commandDocs,
		syntax: "[command-name [command-name ...]]", summary: "Returns the summary and arguments of commands."},
	{name: "list", arity: -2, run: commandList,
		syntax: "[FILTERBY <MODULE module-name|ACLCAT category|PATTERN pattern>]", summary: "Returns the names of commands."},
	{name: "getkeys", arity: -3, run: commandGetKeys, harmless: harmlessInRequest,
		syntax: "command [arg [arg ...]]", summary: "Returns the keys in a request."},
}

// helpCommand returns the HELP subcommand of a command that has others.
func helpCommand(parent *command) command {
	return command{name: "help", arity: 2, summary: "Lists the subcommands.", run: func(c *Call) error {
		c.Reply.Array(1 + 2*len(parent.subs))
		c.Reply.Status(strings.ToUpper(parent.name) + " has these subcommands:")
		for _, sub := range parent.subs {
			c.Reply.Status(strings.TrimSpace(strings.ToUpper(sub.name) + " " + sub.syntax))
			c.Reply.Status("    " + sub.summary)
		}
		return nil
	}}
}

// named returns the commands that a call names, nil for those that do not
// exist, or all if it names none. A subcommand is written "client|list".
func named(c *Call) []*command {
	t := c.session.engine.table
	if len(c.Args) == 0 {
		return t.all
	}
	found := make([]*command, len(c.Args))
	for i, arg := range c.Args {
		name, sub, hasSub := bytes.Cut(arg, []byte("|"))
		if found[i] = t.lookUp(name); found[i] != nil && hasSub {
			found[i] = found[i].sub(sub)
		}
	}
	return found
}

func commandCount(c *Call) error { return c.Reply.Int(int64(len(c.session.engine.table.all))) }

func commandInfo(c *Call) error {
	commands := named(c)
	c.Reply.Array(len(commands))
	for _, cmd := range commands {
		if cmd == nil {
			c.Reply.Null()
		} else {
			cmd.writeInfo(c.Reply)
		}
	}
	return nil
}

func (cmd *command) writeInfo(w *resp.Writer) {
	var names []string
	for bit, name := range flagNames {
		if cmd.flags&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	fixed := cmd.keys
	if cmd.keys.counted {
		names, fixed = append(names, "movablekeys"), keySpec{}
	} else if cmd.keys.find != nil {
		names = append(names, "movablekeys")
	}
	w.Array(10)
	w.BulkString(cmd.fullName)
	w.Int(int64(cmd.arity))
	writeStatuses(w, names...)
	w.Int(int64(fixed.first))
	w.Int(int64(fixed.last))
	w.Int(int64(fixed.step))
	writeStatuses(w, cmd.categories()...)
	w.Set(0) // tips
	cmd.writeKeySpecs(w)
	w.Array(len(cmd.subs))
	for i := range cmd.subs {
		cmd.subs[i].writeInfo(w)
	}
}

func (cmd *command) categories() []string {
	categories := []string{"@" + cmd.family.category, "@slow"}
	if cmd.flags&fast != 0 {
		categories[1] = "@fast"
	}
	if cmd.flags&write != 0 {
		categories = append(categories, "@write")
	}
	if cmd.flags&readOnly != 0 {
		categories = append(categories, "@read")
	}
	return categories
}

func (cmd *command) writeKeySpecs(w *resp.Writer) {
	k := cmd.keys
	if !k.any() {
		w.Set(0)
		return
	}
	search := func(name, kind string, fields int) {
		w.BulkString(name)
		w.Map(2)
		w.Pair("type", kind)
		w.BulkString("spec")
		w.Map(fields)
	}
	w.Set(1)
	w.Map(3)
	flags := []string{"RW", "access", "update"}
	if cmd.flags&readOnly != 0 {
		flags = []string{"RO", "access"}
	}
	if k.find != nil {
		flags = append(flags, "incomplete") // COMMAND GETKEYS knows the rest
	}
	w.BulkString("flags")
	writeStatuses(w, flags...)
	search("begin_search", "index", 1)
	if k.counted {
		w.IntPair("index", int64(k.first-1))
		search("find_keys", "keynum", 3)
		w.IntPair("keynumidx", 0)
		w.IntPair("firstkey", 1)
		w.IntPair("keystep", int64(k.step))
		return
	}
	last := k.last
	if last > 0 {
		last -= k.first
	}
	w.IntPair("index", int64(k.first))
	search("find_keys", "range", 3)
	w.IntPair("lastkey", int64(last))
	w.IntPair("keystep", int64(k.step))
	w.IntPair("limit", 0)
}

func writeStatuses(w *resp.Writer, all ...string) {
	w.Set(len(all))
	for _, s := range all {
		w.Status(s)
	}
}

func commandDocs(c *Call) error {
	commands := slices.DeleteFunc(slices.Clone(named(c)), func(cmd *command) bool { return cmd == nil })
	c.Reply.Map(len(commands))
	for _, cmd := range commands {
		cmd.writeDocs(c.Reply)
	}
	return nil
}

func (cmd *command) writeDocs(w *resp.Writer) {
	arguments := parseSyntax(cmd.syntax)
	w.BulkString(cmd.fullName)
	w.Map(2 + min(len(arguments), 1) + min(len(cmd.subs), 1))
	w.Pair("summary", cmd.summary)
	w.Pair("group", cmd.family.group)
	writeArguments(w, arguments)
	if len(cmd.subs) > 0 {
		w.BulkString("subcommands")
		w.Map(len(cmd.subs))
		for i := range cmd.subs {
			cmd.subs[i].writeDocs(w)
		}
	}
}

func commandList(c *Call) error {
	var chosen func(*command) bool
	switch {
	case len(c.Args) == 0:
		chosen = func(*command) bool { return true }
	case len(c.Args) != 3 || !is(c.Arg(0), "filterby"):
		return errSyntax
	case is(c.Arg(1), "module"):
		chosen = func(cmd *command) bool { return cmd.family.module != "" && is(c.Arg(2), cmd.family.module) }
	case is(c.Arg(1), "aclcat"):
		category := "@" + strings.ToLower(string(c.Arg(2)))
		chosen = func(cmd *command) bool { return slices.Contains(cmd.categories(), category) }
	case is(c.Arg(1), "pattern"):
		pattern := glob{bytes.ToLower(c.Arg(2)), c.work}
		chosen = func(cmd *command) bool {
			ok, _ := pattern.match(cmd.fullName) // the loop below gets the error again
			return ok
		}
	default:
		return errSyntax
	}
	var names []string
	for cmd := range c.session.engine.table.withSubs() {
		if chosen(cmd) {
			names = append(names, cmd.fullName)
		}
		if err := c.work(1); err != nil {
			return err
		}
	}
	return c.Reply.Strings(names...)
}

func commandGetKeys(c *Call) error {
	cmd := c.session.engine.table.find(c.Args)
	switch {
	case cmd == nil:
		return errors.New("Invalid command specified")
	case !cmd.keys.any():
		return errors.New("The command has no key arguments")
	case !cmd.accepts(len(c.Args)):
		return errors.New("Invalid number of arguments specified for command")
	}
	positions := cmd.keys.positions(nil, c.Args)
	c.Reply.Array(len(positions))
	for _, i := range positions {
		c.Reply.Bulk(c.Arg(i))
	}
	return nil
}
