package commands

import (
	"errors"

	"seep/internal/errcode"
	"seep/persist"
)

// Persistence is what commands need of the part that keeps the data on disk.
// [persist.Keeper] describes the methods.
type Persistence interface {
	Save() error
	BackgroundSave() error
	ScheduleSave()
	Status() persist.Status
}

var persistenceFamily = family{title: "Persistence", group: "server", category: "admin", commands: []command{
	{name: "save", arity: 1, flags: admin | noScript | noMulti, run: save,
		summary: "Makes a snapshot, and replies once it is on disk. Other clients go on meanwhile."},
	{name: "bgsave", arity: -1, flags: admin | noScript, run: backgroundSave,
		syntax: "[SCHEDULE]", summary: "Starts a snapshot."},
	{name: "bgrewriteaof", arity: 1, flags: admin | noScript, run: rewriteLog,
		summary: "Starts a snapshot, which also trims the log."},
	{name: "lastsave", arity: 1, flags: fast, run: lastSave,
		summary: "Returns the Unix time of the last snapshot, or of the start if there has been none since."},
	{name: "shutdown", arity: -1, flags: admin | noScript | noMulti, run: shutdown,
		syntax: "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", summary: "Makes a last snapshot and stops the server."},
}}

func save(c *Call) error {
	if err := c.session.engine.Persistence.Save(); err != nil {
		return errcode.Generic.Errorf("%w", err)
	}
	return c.Reply.OK()
}

func backgroundSave(c *Call) error {
	schedule := len(c.Args) == 1 && is(c.Arg(0), "schedule")
	switch {
	case len(c.Args) > 0 && !schedule:
		return errSyntax
	case c.startSave():
		return c.Reply.Status("Background saving started")
	case !schedule && c.session.depth == 0:
		return errors.New("Background save already in progress")
	}
	c.session.engine.Persistence.ScheduleSave()
	return c.Reply.Status("Background saving scheduled")
}

func rewriteLog(c *Call) error {
	if c.startSave() {
		return c.Reply.Status("Background append only file rewriting started")
	}
	c.session.engine.Persistence.ScheduleSave()
	return c.Reply.Status("Background append only file rewriting scheduled")
}

// startSave reports whether it has started a snapshot. It does not inside a
// transaction, which may be run more than once.
func (c *Call) startSave() bool {
	return c.session.depth == 0 && c.session.engine.Persistence.BackgroundSave() == nil
}

func lastSave(c *Call) error {
	return c.Reply.Int(c.session.engine.Persistence.Status().SavedAt.Unix())
}

func shutdown(c *Call) error {
	final, force, abort := persist.SaveIfConfigured, false, false
	for _, arg := range c.Args {
		switch {
		case is(arg, "save") && final != persist.SaveNever:
			final = persist.SaveAlways
		case is(arg, "nosave") && final != persist.SaveAlways:
			final = persist.SaveNever
		case is(arg, "force"):
			force = true
		case is(arg, "abort") && len(c.Args) == 1:
			abort = true
		case is(arg, "now"): // a stop never waits for replicas
		default:
			return errSyntax
		}
	}
	if abort {
		return errors.New("No shutdown in progress.")
	}
	if err := c.session.engine.Shutdown(final, force); err != nil {
		return errors.New("Errors trying to SHUTDOWN. Check logs.")
	}
	c.session.closing = true
	return nil
}
