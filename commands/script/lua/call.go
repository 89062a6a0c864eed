package lua

// callWork is what a call costs, in instructions.
const callWork = 16

// Call calls fn and returns its first result. The arguments count as held until
// then, since the caller may still have one that fn has overwritten.
func (s *State) Call(fn Value, args ...Value) Value {
	top := s.top
	s.Push(args...)
	at := s.top
	s.Push(fn)
	s.Push(args...)
	s.call(at, 1)
	s.top = top
	return s.stack[at]
}

// CallAll calls fn and leaves all its results on the stack.
func (s *State) CallAll(fn Value, args ...Value) {
	at := s.top
	s.Push(fn)
	s.Push(args...)
	s.call(at, many)
}

// call runs the function at the given place to its end, on Go's stack.
func (s *State) call(at, want int) {
	s.nest()
	if s.enter(at, want) {
		s.execute()
	}
	s.nesting--
}

// nest counts one level of recursion; the caller takes it off again.
func (s *State) nest() {
	if s.nesting++; s.nesting >= maxNesting {
		s.overflow("C stack overflow")
	}
}

// enter calls the function at the given place with the values above it. A
// native has finished when it returns false; a Lua function is left to execute.
func (s *State) enter(at, want int) bool {
	fn := s.callable(at)
	if len(s.frames) >= MaxCalls {
		s.overflow("stack overflow")
	}
	s.Work(callWork)
	base, args := at+1, s.top-at-1
	if fn.native != nil {
		s.frames = append(s.frames, frame{fn: fn, at: at, base: base, args: args, want: want})
		fn.native(s)
		if !s.yielded {
			s.leave(base + args)
		}
		return false
	}

	p := fn.proto
	s.reserve(s.top + p.registers)
	if p.variadic {
		// The extra arguments stay where they are, just below the registers.
		base = s.top
		copy(s.stack[base:], s.stack[at+1:][:min(args, p.params)])
	}
	for i := args; i < p.params; i++ {
		s.stack[base+i] = Nil
	}
	s.frames = append(s.frames, frame{fn: fn, at: at, base: base, args: max(args-p.params, 0), want: want})
	s.top = base + p.registers
	return true
}

// callable returns the function at the given place, after putting a __call
// metamethod there if need be.
func (s *State) callable(at int) *Function {
	v := s.stack[at]
	if fn, ok := v.ref.(*Function); ok {
		return fn
	}
	handler := s.Metafield(v, metaCall)
	fn, ok := handler.ref.(*Function)
	if !ok {
		s.typeError("call", v, int32(at-s.running().base))
	}
	s.Push(Nil)
	copy(s.stack[at+1:s.top], s.stack[at:])
	s.stack[at] = handler
	return fn
}

// leave ends the running call. Its results are the values from first to the top.
func (s *State) leave(first int) {
	f := s.running()
	at, want := f.at, f.want
	s.frames = s.frames[:len(s.frames)-1]
	s.deliver(at, want, first, s.top-first)
}

// deliver copies count values from first to at, cut or padded to want, and
// leaves the top just above them.
func (s *State) deliver(at, want, first, count int) {
	if want == many {
		want = count
		s.Work(count)
	}
	s.reserve(at + want)
	for i := range want {
		if i < count {
			s.stack[at+i] = s.stack[first+i]
		} else {
			s.stack[at+i] = Nil
		}
	}
	s.top = at + want
}

// replace calls the function at the given place instead of the running one, so
// that a chain of tail calls needs no room. A native is called the usual way,
// since its errors name the caller's line.
func (s *State) replace(at int) {
	if s.callable(at).native != nil {
		s.enter(at, many)
		return
	}
	old := *s.running()
	s.detach(old.base)
	s.frames = s.frames[:len(s.frames)-1]
	s.deliver(old.at, many, at, s.top-at)
	s.enter(old.at, old.want)
	s.running().tails = old.tails + 1
}
