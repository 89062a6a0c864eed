package commands

import (
	"errors"
	"fmt"
	"time"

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
		return fmt.Errorf("ERR %w", err)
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
		return errors.New("ERR Background save already in progress")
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
		return errors.New("ERR No shutdown in progress.")
	}
	if err := c.session.engine.Shutdown(final, force); err != nil {
		return errors.New("ERR Errors trying to SHUTDOWN. Check logs.")
	}
	c.session.closing = true
	return nil
}

func persistenceInfo(c *Call, t *infoText) error {
	s := c.session.engine.Persistence.Status()
	flag := map[bool]int{true: 1}
	outcome := func(name string, err error) {
		if err == nil {
			t.field(name+"_status", "ok")
			return
		}
		t.field(name+"_status", "err")
		t.field(name+"_error", err)
	}
	took := int64(s.Took / time.Second)
	if s.Saves+s.Failures == 0 {
		took = -1
	}
	t.field("loading", 0) // clients are accepted only afterwards
	t.field("rdb_changes_since_last_save", s.Changes)
	t.field("rdb_bgsave_in_progress", flag[s.Saving])
	t.field("rdb_last_save_time", s.SavedAt.Unix())
	outcome("rdb_last_bgsave", s.SaveErr)
	t.field("rdb_last_bgsave_time_sec", took)
	t.field("rdb_saves", s.Saves)
	t.field("rdb_saves_consecutive_failures", s.Failures)
	t.field("aof_enabled", flag[s.Logged])
	t.field("aof_rewrite_in_progress", flag[s.Logged && s.Saving])
	t.field("aof_rewrite_scheduled", flag[s.Logged && s.Scheduled])
	outcome("aof_last_write", s.LogErr)
	if s.Logged {
		t.field("aof_current_size", s.SnapshotSize+s.LogSize)
		t.field("aof_base_size", s.SnapshotSize)
	}
	return nil
}
