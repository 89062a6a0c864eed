package library

import "seep/commands/script/lua"

var coroutineFunctions = functions{
	"create":  func(s *lua.State) { s.Push(newCoroutine(s).Value()) },
	"resume":  resume,
	"running": func(s *lua.State) { s.Push(s.Coroutine().Value()) },
	"status":  func(s *lua.State) { s.Push(s.String(s.Status(coroutineArg(s)))) },
	"wrap":    wrapCoroutine,
	"yield":   (*lua.State).Yield,
}

func newCoroutine(s *lua.State) *lua.Coroutine {
	co, ok := s.NewCoroutine(s.Arg(1))
	if !ok {
		s.ArgError(1, "Lua function expected")
	}
	return co
}

func coroutineArg(s *lua.State) *lua.Coroutine {
	co := s.Arg(1).AsCoroutine()
	if co == nil {
		s.ArgError(1, "coroutine expected")
	}
	return co
}

func resume(s *lua.State) {
	results, err := s.Resume(coroutineArg(s), s.Args()[1:])
	if err != nil {
		s.Push(lua.Bool(false), err.Value)
		return
	}
	s.Push(lua.Bool(true))
	s.Push(results...)
}

func wrapCoroutine(s *lua.State) {
	co := newCoroutine(s)
	s.Push(s.Closure(func(s *lua.State) {
		results, err := s.Resume(co, s.Args())
		if err == nil {
			s.Push(results...)
			return
		}
		if message, ok := err.Value.ToString(); ok {
			err.Value = s.String(s.Where(1) + message)
		}
		s.Reraise(err)
	}, co.Value()))
}
