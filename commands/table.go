package commands

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// families lists every command. Dispatch, locking, COMMAND and the command
// reference all derive from these rows.
func families() []*family {
	return []*family{
		&captchaFamily, // first, since mCaptcha's client reads only the first entry of MODULE LIST
		&rateFamily,
		&stringFamily,
		&hashFamily,
		&sortedSetFamily,
		&listFamily,
		&setFamily,
		&keyFamily,
		&expiryFamily,
		&transactionFamily,
		&scriptingFamily,
		&connectionFamily,
		&serverFamily,
		&persistenceFamily,
		&clusterFamily,
	}
}

// family is a group of commands that belong together.
type family struct {
	title    string // in the command reference
	group    string // in COMMAND DOCS
	category string // in COMMAND INFO
	module   string // the Redis module that has these commands, if one does
	commands []command
}

// command is a row of the table.
type command struct {
	name    string // in lower case
	arity   int    // the number of words, with the name; if negative, the least
	flags   flags
	keys    keySpec
	syntax  string // the arguments, in the notation that parseSyntax reads
	summary string
	run     func(*Call) error // nil if the command needs a subcommand
	subs    []command

	// harmless is set if the arguments may hold a password. It returns how
	// many of the first ones MONITOR and SLOWLOG may show.
	harmless func(args [][]byte) int

	// Set by newTable.
	family   *family
	fullName string // "client|list"
	words    int    // how many of a request's words name the command
	index    int    // its place in withSubs
}

type flags uint16

const (
	write     flags = 1 << iota // may change keys
	readOnly                    // reads keys and changes none
	denyOOM                     // may take more memory
	admin                       // is for operators
	noScript                    // a script may not call it
	fast                        // takes constant or logarithmic time, so it may go untimed and join a convoy
	noAuth                      // runs before AUTH
	noMulti                     // cannot be queued by MULTI
	loading                     // runs while the node loads its data; newTable derives it
	immediate                   // runs at once inside MULTI
	allShards                   // looks at the whole keyspace
	needsData                   // names no key, yet is refused while the node loads its data
)

// flagNames are those of the flags that COMMAND shows.
var flagNames = []string{"write", "readonly", "denyoom", "admin", "noscript", "fast", "no_auth", "no_multi", "loading"}

func (cmd *command) accepts(words int) bool {
	return words == cmd.arity || cmd.arity < 0 && words >= -cmd.arity
}

// isScript reports whether the command runs a script.
func (cmd *command) isScript() bool { return cmd.keys.counted && cmd.family.group == "scripting" }

func (cmd *command) errArity() error {
	return fmt.Errorf("wrong number of arguments for '%s' command", cmd.fullName)
}

// table finds commands by name.
type table struct {
	all    []*command
	byName map[string]*command
}

func newTable() *table {
	t := &table{byName: make(map[string]*command)}
	for _, f := range families() {
		for _, cmd := range f.commands {
			cmd.family, cmd.fullName, cmd.words = f, cmd.name, 1
			if cmd.subs != nil {
				cmd.subs = append(slices.Clone(cmd.subs), helpCommand(&cmd))
			}
			for i := range cmd.subs {
				sub := &cmd.subs[i]
				sub.family, sub.fullName, sub.words = f, cmd.name+"|"+sub.name, 2
			}
			t.all = append(t.all, &cmd)
			t.byName[cmd.name] = &cmd
		}
	}
	for i, cmd := range slices.Collect(t.withSubs()) {
		cmd.index = i
		if cmd.runsWhileLoading() {
			cmd.flags |= loading
		}
		if cmd.flags&readOnly != 0 && cmd.keys.any() && !cmd.isScript() { // a script's commands count for themselves
			cmd.run = countingLookups(cmd.run)
		}
	}
	return t
}

// withSubs yields every command, each followed by its subcommands.
func (t *table) withSubs() iter.Seq[*command] {
	return func(yield func(*command) bool) {
		for _, cmd := range t.all {
			if !yield(cmd) {
				return
			}
			for i := range cmd.subs {
				if !yield(&cmd.subs[i]) {
					return
				}
			}
		}
	}
}

// modules returns the names of the Redis modules whose commands are built in.
func (t *table) modules() (names []string) {
	for _, cmd := range t.all {
		if name := cmd.family.module; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// lookUp returns the command of a name in any letter case, or nil.
func (t *table) lookUp(name []byte) *command {
	var buf wordBuffer
	return t.byName[string(buf.lower(name))]
}

// find returns the command or subcommand that a request names, or nil.
func (t *table) find(args [][]byte) *command {
	cmd := t.lookUp(args[0])
	if cmd != nil && cmd.subs != nil && len(args) > 1 {
		return cmd.sub(args[1])
	}
	return cmd
}

// sub returns the subcommand of a name in any letter case, or nil.
func (cmd *command) sub(name []byte) *command {
	for i := range cmd.subs {
		if is(name, cmd.subs[i].name) {
			return &cmd.subs[i]
		}
	}
	return nil
}

// resolve returns the command or subcommand that a request calls, given what
// lookUp made of its first word. After an error it returns the row to blame, if any.
func resolve(cmd *command, args [][]byte) (*command, error) {
	if cmd == nil {
		return nil, errUnknownCommand(args)
	}
	if cmd.subs != nil && len(args) > 1 {
		parent := cmd
		if cmd = parent.sub(args[1]); cmd == nil {
			return nil, fmt.Errorf("unknown subcommand '%s'. Try %s HELP.", quoted(args[1], maxQuoted), strings.ToUpper(parent.name))
		}
	}
	if !cmd.accepts(len(args)) {
		return cmd, cmd.errArity()
	}
	return cmd, nil
}

func errUnknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return fmt.Errorf("unknown command '%s'", quoted(args[0], maxQuoted))
	}
	var start []byte
	for _, arg := range args[1:] {
		if len(start) >= maxQuoted {
			break
		}
		start = fmt.Appendf(start, "'%s' ", quoted(arg, maxQuoted-len(start)))
	}
	return fmt.Errorf("unknown command '%s', with args beginning with: %s", quoted(args[0], maxQuoted), start)
}
