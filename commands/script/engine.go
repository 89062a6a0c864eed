package script

import (
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"seep/commands/budget"
	"seep/commands/script/library"
	"seep/commands/script/lua"
	"seep/internal/resp"
)

// A Host runs the commands that a script calls.
type Host interface {
	// Call runs one command and returns its reply, an error reply too, in the
	// given protocol. Neither args nor the reply need outlive the next Call. An
	// error ends the run past any pcall, and Run returns it as it is. So does
	// one that the timer has given the command.
	Call(args [][]byte, protocol int, timer *Timer) (reply []byte, abort error)
}

// A Job is one run of a script.
type Job struct {
	Script     *Script
	Keys, Args [][]byte
	Host       Host
	TimeLimit  time.Duration // 0 for none
	Usage      *Usage        // the same for each run of one call; Run adds to it
	Memory     *budget.Share // of the request; Run counts the Lua values and the result in it
}

// Engine runs scripts, any number at once.
type Engine struct {
	Cache

	logger  *slog.Logger
	runners sync.Pool
	started time.Time
	busy    atomic.Int64 // runs that have lasted long enough to be killed
	kills   atomic.Int64
}

// New returns an Engine with no scripts. What they log goes to logger.
func New(logger *slog.Logger) *Engine {
	e := &Engine{logger: logger, started: time.Now()}
	e.runners.New = func() any { return newRunner(e) }
	return e
}

// Run runs a script and writes its result, which is an error reply if the script
// failed; as in Redis, the commands that it has called then stand. If Run
// returns an error, the script was stopped and nothing was written: the caller
// undoes its commands.
func (e *Engine) Run(w *resp.Writer, job Job) error {
	if job.Usage.killed {
		return errKilled
	}
	r := e.runners.Get().(*runner)
	err := r.run(w, job)
	e.runners.Put(r) // Not deferred: after a panic the runner is not fit to use.
	return err
}

// Kill stops the scripts that are running, and reports whether there were any.
func (e *Engine) Kill() bool {
	busy := e.busy.Load() > 0
	e.kills.Add(1)
	return busy
}

// A runner is a Lua state and what the redis table needs during a run.
type runner struct {
	engine *Engine
	state  *lua.State
	runLimits

	job      Job
	logged   int // calls of redis.log in this run
	protocol int // in which the script sees replies
	command  command
}

var (
	keysName = lua.Constant("KEYS")
	argvName = lua.Constant("ARGV")

	globalsMetatable = lua.Library(map[string]lua.Value{"__index": lua.Native(func(s *lua.State) {
		s.Errorf("Script attempted to access nonexistent global variable '%s'", library.CString(s.StringArg(2)))
	})})
)

func newRunner(e *Engine) *runner {
	r := &runner{engine: e}
	globals := library.Globals()
	globals["redis"] = r.redisTable()
	globals[keysName.String()], globals[argvName.String()] = lua.Bool(false), lua.Bool(false) // until a run sets them
	r.state = lua.NewState(globals, globalsMetatable, library.StringMetatable, &r.runLimits)
	return r
}

func (r *runner) run(w *resp.Writer, job Job) error {
	r.job, r.protocol, r.logged = job, 2, 0
	r.runLimits = runLimits{Timer: Timer{engine: r.engine, limit: job.TimeLimit, usage: job.Usage}, memory: job.Memory}
	defer r.finish()

	s, start := r.state, len(w.Buf)
	err := s.Run(func() {
		r.setList(keysName, job.Keys)
		r.setList(argvName, job.Args)
		result := s.Call(s.Function(job.Script.program))
		writer := resultWriter{s: s, w: w, start: start, protocol: r.protocol, memory: job.Memory}
		writer.value(result, 0)
	})
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		var message string
		if message, err = r.describe(raised); err == nil {
			w.Error(resp.ParseError(message))
		}
	}
	if err != nil {
		w.Rewind(start)
	}
	if refusal, ok := errors.AsType[*budget.Refusal](err); ok {
		return Stopped("%s", refusal.Reason)
	}
	return err
}

func (r *runner) setList(name lua.Value, items [][]byte) {
	s := r.state
	list := s.NewTable(len(items), 0)
	s.SetGlobal(name, list.Value())
	for i, item := range items {
		s.SetAt(list, i+1, s.Bytes(item))
	}
}

// describe returns the reply for a script that raised an error. Running out of
// stack is a limit like the others, so that comes back as an error.
func (r *runner) describe(raised *lua.Error) (string, error) {
	message := "ERR unknown error"
	if t := raised.Value.AsTable(); t == nil {
		message = "ERR " + raised.Value.String()
	} else if text, ok := t.Get(library.ErrField).ToString(); ok {
		message = text
	}
	message = fmt.Sprintf("%s script: %s, on %s:%d.", library.CString(message), r.job.Script.SHA, raised.Chunk, raised.Line)
	if raised.Overflow {
		return "", resp.ParseError(message)
	}
	return message, nil
}

func (r *runner) finish() {
	r.release()
	r.state.SetGlobal(keysName, lua.Nil)
	r.state.SetGlobal(argvName, lua.Nil)
	r.state.Reset()
	r.command.shrink()
	r.job, r.runLimits = Job{}, runLimits{}
}
