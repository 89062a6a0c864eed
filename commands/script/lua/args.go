package lua

import "slices"

// The methods here are for a Native. Arguments count from 1, as in Lua's messages.

// ArgCount returns how many arguments there are.
func (s *State) ArgCount() int { return s.running().args }

// Args returns the arguments. They must not be changed.
func (s *State) Args() []Value {
	f := s.running()
	return s.stack[f.base : f.base+f.args]
}

// Arg returns argument n, or nil if there are fewer.
func (s *State) Arg(n int) Value {
	if f := s.running(); n <= f.args {
		return s.stack[f.base+n-1]
	}
	return Nil
}

// AnyArg returns argument n, which must be there.
func (s *State) AnyArg(n int) Value {
	if n > s.ArgCount() {
		s.ArgError(n, "value expected")
	}
	return s.Arg(n)
}

// NumberArg returns argument n, which must be a number or a numeral.
func (s *State) NumberArg(n int) float64 {
	f, ok := s.ToNumber(s.Arg(n))
	if !ok {
		s.ArgTypeError(n, "number")
	}
	return f
}

// IntArg is NumberArg cut toward zero, and to a size at which sums cannot overflow.
func (s *State) IntArg(n int) int {
	const limit = 1 << 53
	return int(min(max(Truncate(s.NumberArg(n)), -limit), limit))
}

// OptionalIntArg is IntArg, or fallback if the argument is nil or absent.
func (s *State) OptionalIntArg(n, fallback int) int {
	if s.Arg(n).IsNil() {
		return fallback
	}
	return s.IntArg(n)
}

// StringArg returns argument n, which must be a string or a number.
func (s *State) StringArg(n int) string {
	str, ok := s.Arg(n).ToString()
	if !ok {
		s.ArgTypeError(n, "string")
	}
	return str
}

// OptionalStringArg is StringArg, or fallback if the argument is nil or absent.
func (s *State) OptionalStringArg(n int, fallback string) string {
	if s.Arg(n).IsNil() {
		return fallback
	}
	return s.StringArg(n)
}

// TableArg returns argument n, which must be a table.
func (s *State) TableArg(n int) *Table {
	t := s.Arg(n).AsTable()
	if t == nil {
		s.ArgTypeError(n, "table")
	}
	return t
}

// FunctionArg returns argument n, which must be a function.
func (s *State) FunctionArg(n int) Value {
	if !s.Arg(n).IsFunction() {
		s.ArgTypeError(n, "function")
	}
	return s.Arg(n)
}

// ArgTypeError raises an error that says what argument n should have been.
func (s *State) ArgTypeError(n int, want string) {
	got := "no value"
	if n <= s.ArgCount() {
		got = s.Arg(n).Type()
	}
	s.ArgError(n, want+" expected, got "+got)
}

// ArgError raises an error about argument n, naming the function as its caller did.
func (s *State) ArgError(n int, problem string) {
	called := origin{name: "?"}
	if f := s.caller(1); f != nil && f.fn.proto != nil {
		if in := f.fn.proto.code[f.pc-1]; in.op == opIterate {
			called.name = "(for generator)"
		} else if o := f.origin(in.a); o.kind != "" && (in.op == opCall || in.op == opTailCall) {
			called = o
		}
	}
	if called.kind == "method" {
		if n--; n == 0 {
			s.Errorf("calling '%s' on bad self (%s)", called.name, problem)
		}
	}
	s.Errorf("bad argument #%d to '%s' (%s)", n, called.name, problem)
}

// Closure returns a Native of this run that keeps the given values alive.
func (s *State) Closure(f func(*State), keeps ...Value) Value {
	s.Charge(functionSize + len(keeps)*upvalueSize)
	fn := &Function{native: f}
	for _, v := range keeps {
		fn.upvalues = append(fn.upvalues, &upvalue{value: v})
	}
	return Value{ref: fn}
}

// OptionArg returns the place of argument n among the options, which it must be one of.
func (s *State) OptionArg(n int, options ...string) int {
	i := slices.Index(options, s.StringArg(n))
	if i < 0 {
		s.ArgError(n, "invalid option '"+s.StringArg(n)+"'")
	}
	return i
}

// NeedRoom raises an error unless the Native may return n values.
func (s *State) NeedRoom(n int, problem string) {
	if n > MaxResults-s.ArgCount() {
		s.Errorf("%s", problem)
	}
}
