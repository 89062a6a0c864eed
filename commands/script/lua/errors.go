package lua

import (
	"fmt"
	"sort"
	"strings"
)

// Error is a Lua error: one that pcall can catch.
type Error struct {
	// Value is what was raised. It dies with the run.
	Value Value
	// Chunk and Line say where: in the function that raised it or, for a Native, in its caller.
	Chunk string
	Line  int
	// Overflow is set if calls nested too deep.
	Overflow bool
}

func (e *Error) Error() string { return e.Value.String() }

// abort carries an error past every pcall.
type abort struct{ err error }

// unnamed is the register of a value that is in none.
const unnamed = -1

// Abort ends the run, past any pcall. Run returns err.
func (s *State) Abort(err error) { panic(abort{err}) }

// Raise raises v as a Lua error.
func (s *State) Raise(v Value) { panic(s.newError(v)) }

// Reraise raises a caught error again, from here.
func (s *State) Reraise(caught *Error) {
	err := s.newError(caught.Value)
	err.Overflow = caught.Overflow
	panic(err)
}

// Errorf raises a message from a Native, prefixed with its caller's position.
func (s *State) Errorf(format string, args ...any) {
	s.Raise(s.String(s.Where(1) + fmt.Sprintf(format, args...)))
}

// fail raises a message prefixed with the running function's position.
func (s *State) fail(format string, args ...any) {
	s.Raise(s.String(s.Where(0) + fmt.Sprintf(format, args...)))
}

func (s *State) overflow(message string) {
	s.Reraise(&Error{Value: s.String(s.Where(0) + message), Overflow: true})
}

func (s *State) newError(v Value) *Error {
	f := s.running()
	if f.fn.native != nil {
		f = s.caller(1)
	}
	if f == nil || f.fn.proto == nil {
		return &Error{Value: v, Chunk: "=[C]", Line: -1}
	}
	return &Error{Value: v, Chunk: f.fn.proto.chunk, Line: f.line()}
}

// caller returns the call that is level levels out from the running one, or
// nil if there is none or a tail call has replaced it.
func (s *State) caller(level int) *frame {
	for i := len(s.frames) - 1; i >= 0 && level >= 0; i-- {
		if level == 0 {
			return &s.frames[i]
		}
		level -= 1 + s.frames[i].tails
	}
	return nil
}

// Where returns "chunk:line: " for the call that is level levels out from the
// running one, or nothing if that is not Lua code.
func (s *State) Where(level int) string {
	f := s.caller(level)
	if f == nil || f.fn.proto == nil {
		return ""
	}
	const maxName = 60
	return fmt.Sprintf("%s:%d: ", displayName(f.fn.proto.chunk, maxName), f.line())
}

// displayName shortens a chunk's name for a message. A name starts with @ or =;
// anything else is the source itself.
func displayName(chunk string, size int) string {
	chunk, _, _ = strings.Cut(chunk, "\x00")
	if strings.HasPrefix(chunk, "@") || strings.HasPrefix(chunk, "=") {
		return chunk[1:min(len(chunk), size)]
	}
	end := min(len(chunk), size-len(` [string "..."] `)-1)
	if i := strings.IndexAny(chunk[:end], "\r\n"); i >= 0 {
		end = i
	}
	if end < len(chunk) {
		return `[string "` + chunk[:end] + `..."]`
	}
	return `[string "` + chunk + `"]`
}

func (f *frame) line() int { return int(f.fn.proto.lines[max(f.pc-1, 0)]) }

// origin says where the running instruction got the value in a register.
func (f *frame) origin(register int32) origin {
	if f.fn.proto == nil {
		return origin{}
	}
	notes, pc := f.fn.proto.notes, int32(f.pc-1)
	i := sort.Search(len(notes), func(i int) bool { return notes[i].pc >= pc })
	for ; i < len(notes) && notes[i].pc == pc; i++ {
		if notes[i].register == register {
			return notes[i].origin
		}
	}
	return origin{}
}

func (s *State) typeError(action string, v Value, register int32) {
	if o := s.running().origin(register); o.kind != "" {
		s.fail("attempt to %s %s '%s' (a %s value)", action, o.kind, o.name, v.Type())
	}
	s.fail("attempt to %s a %s value", action, v.Type())
}
