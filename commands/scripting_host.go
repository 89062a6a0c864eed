package commands

import (
	"errors"

	"seep/commands/budget"
	"seep/commands/script"
	"seep/internal/resp"
)

// A script's changes are kept until it ends, to be logged or undone, so they too
// need a limit. The bytes of its largest command do not count: that costs what it
// would outside a script, and a limiter that could not trim its log would be stuck.
const (
	maxScriptChanges = 1 << 20
	maxScriptBytes   = 64 << 20
	// changeBytes is what the store keeps for each change besides its key and values.
	// The limit on the number of changes bounds that.
	changeBytes = 48
	// flushBytes is what a flush counts as: it keeps every shard's old table for the undo.
	flushBytes = 512 << 10
)

var (
	errScriptChanges = script.Stopped("it makes more than %d changes, or changes more than %d MB", maxScriptChanges, maxScriptBytes>>20)
	errScriptReply   = script.Stopped("the reply to one of its commands is larger than %d MB", script.MaxMemory>>20)
)

// scriptHost runs a script's commands inside the transaction of its EVAL.
type scriptHost struct {
	session        *Session // nil between scripts
	readOnly       bool
	changes, bytes int // that the transaction had before the script
	largest        int // the most bytes that one command has added
	reply          resp.Writer
	allowance      allowance // of the request, whether or not it has a script

	// A transaction may start over, and its scripts go on with what they have used.
	usage    script.Usage         // of the running script
	usages   map[int]script.Usage // of the request's long scripts, by their place in it
	finished int                  // scripts in this attempt at the request
}

// Call implements script.Host.
func (h *scriptHost) Call(args [][]byte, protocol int, timer *script.Timer) ([]byte, error) {
	h.reply.Rewind(0)
	h.reply.Proto = protocol
	cmd, refusal := h.resolve(args)
	if cmd == nil {
		h.reply.Error(resp.ParseError(refusal))
		return h.reply.Buf, nil
	}
	if !cmd.isQuick(args) {
		if err := timer.Check(); err != nil {
			return nil, err
		}
	}
	h.allowance.timer = timer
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
	made := changes - h.changes
	if made > maxScriptChanges || bytes-h.bytes-h.largest-made*changeBytes > maxScriptBytes {
		return nil, errScriptChanges
	}
	return h.reply.Buf, h.allowance.memory.Hold(budget.Writes, bytes)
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
	h.session, h.allowance.timer = nil, nil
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
