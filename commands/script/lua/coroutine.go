package lua

// A thread is a stack of calls: the State's own, or a coroutine's.
type thread struct {
	stack  []Value
	top    int        // the first free place on the stack
	frames []frame    // never empty: the first stands for whoever runs the thread
	open   []*upvalue // those still on the stack, in its order

	resumer *thread // which waits for this one, if it is active
	level   int     // the State's nesting when it was resumed; it can yield only there
	yielded bool
	dead    bool
	mark    mark
}

// Coroutine is a thread that a script made. It needs no goroutine, since it can
// yield only where it has nothing on Go's stack.
type Coroutine = thread

// NewCoroutine returns a coroutine that will run fn, which must be a Lua function.
func (s *State) NewCoroutine(fn Value) (*Coroutine, bool) {
	if f, ok := fn.ref.(*Function); !ok || f.native != nil {
		return nil, false
	}
	s.Charge(threadSize)
	return &thread{stack: []Value{fn}, top: 1, frames: []frame{{fn: hostFunction}}}, true
}

// Value returns co as a Value; a nil coroutine is nil.
func (co *Coroutine) Value() Value {
	if co == nil {
		return Nil
	}
	return Value{ref: co}
}

// AsCoroutine returns v if it is a coroutine, and else nil.
func (v Value) AsCoroutine() *Coroutine {
	co, _ := v.ref.(*Coroutine)
	return co
}

// Coroutine returns the running coroutine, or nil.
func (s *State) Coroutine() *Coroutine {
	if s.resumer == nil {
		return nil
	}
	return s.thread
}

// Status returns what coroutine.status does.
func (s *State) Status(co *Coroutine) string {
	switch {
	case co == s.thread:
		return "running"
	case co.resumer != nil:
		return "normal"
	case co.dead:
		return "dead"
	}
	return "suspended"
}

// Resume runs co, and returns what it yields or returns. That is valid until it runs again.
func (s *State) Resume(co *Coroutine, args []Value) ([]Value, *Error) {
	if status := s.Status(co); status != "suspended" {
		return nil, s.newError(s.String("cannot resume " + status + " coroutine"))
	}
	s.nest()
	resumer := s.thread
	s.thread, co.resumer, co.level = co, resumer, s.nesting
	err := s.Try(func() {
		first := s.top
		s.Push(args...)
		if co.yielded {
			co.yielded = false
			s.leave(first) // The arguments are the results of the yield.
		} else {
			s.enter(0, many)
		}
		for len(s.frames) > 1 && !co.yielded {
			s.resume()
		}
	})
	s.nesting--
	s.thread, co.resumer, co.dead = resumer, nil, !co.yielded
	if err != nil {
		return nil, err
	}
	return co.stack[co.frames[len(co.frames)-1].base:co.top], nil
}

// Yield suspends the running coroutine when the Native returns, passing on its arguments.
func (s *State) Yield() {
	if s.resumer == nil || s.nesting != s.level {
		s.fail("attempt to yield across metamethod/C-call boundary")
	}
	s.yielded = true
}
