package commands

import (
	"bytes"
	"cmp"
	"errors"
	"runtime/debug"

	"seep/internal/clock"
	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/store"
)

// maxDepth is how far calls nest: EXEC, a script in it, a command in that.
const maxDepth = 3

var (
	errNoAuth   = errcode.NoAuth.New("Authentication required.")
	errInternal = errors.New("internal error; the command changed nothing, and the server's log has the cause")
)

// Execute runs one request, which has at least one word, and adds its reply to the batch.
func (s *Session) Execute(args [][]byte) {
	s.touchBatch()
	reply := &s.batch.reply
	start, hits := len(reply.Buf), s.hits.Len()
	if err := s.dispatch(args); err != nil {
		s.ledger.countError(err)
		reply.Rewind(start)
		s.hits.Rewind(hits)
		reply.Error(err)
	}
	if s.tracking != nil {
		s.invalidate(args)
	}
	s.batch.endReply()
}

func (s *Session) dispatch(args [][]byte) (err error) {
	defer s.survivePanic(&err, s.db, s.batch.reply.Proto)
	cmd, err := resolve(s.lookUp(args[0]), args)
	if err == nil && cmd.flags&noAuth == 0 && s.Stranger() {
		err = errNoAuth
	}
	switch {
	case err != nil && (is(args[0], "post") || is(args[0], "host:")):
		// A web page can make a browser send this, with commands as the body.
		s.closing = true
		return nil
	case err != nil && is(args[0], "exec"):
		return s.rejectExec(cmd, err)
	case err != nil:
		return s.reject(cmd, err)
	case s.loading && cmd.flags&loading == 0:
		return s.reject(cmd, errLoading)
	}
	s.lastCommand, s.host.usages = cmd, nil
	if s.multi != nil && cmd.flags&immediate == 0 {
		return s.enqueue(cmd, args)
	}
	observed := !cmd.isQuick(args) || s.view.closely
	if observed {
		if s.barredAsMonitor(cmd) {
			return s.reject(cmd, errMonitorKeys)
		}
		s.beginObserving(cmd, args)
	}

	switch reply := &s.batch.reply; {
	case s.plain != nil:
		err = s.plain.run(cmd, args)
	case !cmd.keys.any():
		err = s.prepare(cmd, args, reply).run()
	case s.engine.lone != nil:
		err = s.transact(s.engine.lone, s.prepare(cmd, args, reply).run)
	default:
		err = s.transactKeys(noSlot, func() error { return s.claim(s.prepare(cmd, args, reply).keys) }, s.calls[0].run)
	}

	if observed {
		s.endObserving(cmd, args, err)
	} else if s.deputy == nil { // a deputy's requests are counted by the node that their client is on
		e := s.ledger.of(cmd)
		if e.quick++; err != nil {
			e.fail(err)
		}
	}
	return err
}

func (s *Session) lookUp(word []byte) *command {
	if !bytes.Equal(word, s.lastWord) {
		cmd := s.engine.table.lookUp(word)
		if cmd == nil && s.deputy != nil {
			cmd = moveStep(word)
		}
		if cmd == nil {
			return nil
		}
		s.lastWord, s.lastLookUp = append(s.lastWord[:0], word...), cmd
	}
	return s.lastLookUp
}

// survivePanic turns a fault in one handler into its reply. Its transaction
// has been undone and unlocked by then; db and proto are as they were before it.
func (s *Session) survivePanic(err *error, db, proto int) {
	if cause := recover(); cause != nil {
		s.engine.Logger.Error("a command panicked", "command", s.lastCommand.fullName, "cause", cause, "stack", string(debug.Stack()))
		s.depth, s.db, s.batch.reply.Proto, *err = 0, db, proto, errInternal
		s.tx.Reset()
		s.restartNested()
	}
}

// transact runs body as one transaction over the keys declared so far, and
// holds back the reply until that is safe. The body may run more than once.
func (s *Session) transact(st *store.Store, body func() error) error {
	reply := &s.batch.reply
	start, hits, db, proto := len(reply.Buf), s.hits.Len(), s.db, reply.Proto
	position, err := s.tx.Run(st, s.readClock(st), func() error {
		reply.Rewind(start)
		s.hits.Rewind(hits)
		s.db, reply.Proto = db, proto
		return body()
	})
	if err != nil {
		reply.Rewind(start)
		s.hits.Rewind(hits)
		s.db, reply.Proto = db, proto
	}
	s.batch.await(len(s.batch.ends), len(s.batch.ends), st, position)
	return err
}

// readClock returns the time of a store for the session's next transaction. A
// reading serves several quick commands of a batch, which had all arrived before it.
func (s *Session) readClock(st *store.Store) clock.Reading {
	const commandsPerReading = 32
	if s.nowLasts--; s.nowLasts < 0 || st != s.nowOf {
		s.now, s.nowOf, s.nowLasts = st.Now(), st, commandsPerReading
	}
	return s.now
}

// nest runs a command inside the transaction of EXEC or of a script, and writes
// its reply or its failure. A fatal error ends the whole transaction.
func (s *Session) nest(cmd *command, args [][]byte, reply *resp.Writer) (failure, fatal error) {
	start, hits := len(reply.Buf), s.hits.Len()
	if s.tracking != nil {
		s.tracking.note(cmd, args)
	}
	s.showBefore(cmd, args)
	s.depth++
	err := s.tx.Try(func() error {
		c := s.prepare(cmd, args, reply)
		if cmd.flags&allShards != 0 {
			s.tx.DeclareAll()
		}
		if err := cmp.Or(s.claimNested(c.keys), s.tx.Err()); err != nil {
			return err
		}
		return c.run()
	})
	s.depth--
	s.noteNested(cmd, args, outcomeOf(err, reply.Buf[start:]))
	if err != nil {
		reply.Rewind(start)
		s.hits.Rewind(hits)
		reply.Error(err)
	}
	return err, s.tx.Err()
}
