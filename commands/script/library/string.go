package library

import (
	"slices"
	"strings"

	"seep/commands/script/lua"
)

var stringFunctions = functions{
	"byte":    stringByte,
	"char":    stringChar,
	"find":    func(s *lua.State) { search(s, true) },
	"format":  stringFormat,
	"gfind":   stringGmatch,
	"gmatch":  stringGmatch,
	"gsub":    stringGsub,
	"len":     func(s *lua.State) { s.Push(lua.Int(len(s.StringArg(1)))) },
	"lower":   transform(func(b []byte) { flipCase(b, 'A', 'Z') }),
	"match":   func(s *lua.State) { search(s, false) },
	"rep":     stringRepeat,
	"reverse": transform(slices.Reverse[[]byte]),
	"sub":     stringSub,
	"upper":   transform(func(b []byte) { flipCase(b, 'a', 'z') }),
}

// position resolves a position that may count from the end. The first byte is at 1.
func position(at int, text string) int {
	if at < 0 {
		return max(at+len(text)+1, 0)
	}
	return at
}

func slice(text string, first, last int) string {
	first, last = max(position(first, text), 1), min(position(last, text), len(text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func stringSub(s *lua.State) {
	s.Push(s.String(slice(s.StringArg(1), s.IntArg(2), s.OptionalIntArg(3, -1))))
}

func stringByte(s *lua.State) {
	text, first := s.StringArg(1), s.OptionalIntArg(2, 1)
	text = slice(text, first, s.OptionalIntArg(3, first))
	s.NeedRoom(len(text), "stack overflow (string slice too long)")
	for i := range len(text) {
		s.Push(lua.Int(int(text[i])))
	}
}

func stringChar(s *lua.State) {
	b := s.NewBuilder()
	for i := 1; i <= s.ArgCount(); i++ {
		code := s.IntArg(i)
		if code < 0 || code > 255 {
			s.ArgError(i, "invalid value")
		}
		b.AddBytes(byte(code))
	}
	s.Push(b.Value())
}

func stringRepeat(s *lua.State) {
	b := s.NewBuilder()
	b.Repeat(s.StringArg(1), s.IntArg(2))
	s.Push(b.Value())
}

func transform(change func([]byte)) func(*lua.State) {
	return func(s *lua.State) {
		b := []byte(s.StringArg(1))
		change(b)
		s.Push(s.Bytes(b))
	}
}

func flipCase(b []byte, first, last byte) {
	for i, c := range b {
		if first <= c && c <= last {
			b[i] ^= 'a' - 'A'
		}
	}
}

// search is string.find, or else string.match.
func search(s *lua.State, find bool) {
	text, pattern := s.StringArg(1), s.StringArg(2)
	start := min(max(position(s.OptionalIntArg(3, 1), text)-1, 0), len(text))
	s.Work(len(pattern))
	if find && (s.Arg(4).Truthy() || !strings.ContainsAny(CString(pattern), "^$*+?.([%-")) {
		findLiteral(s, text, pattern, start)
		return
	}
	pattern, anchored := strings.CutPrefix(pattern, "^")
	m := newMatcher(s, text, pattern)
	for ; start <= len(text); start++ {
		if m.matchAt(start) {
			if find {
				s.Push(lua.Int(start+1), lua.Int(m.end))
			}
			if !find || len(m.captures) > 0 {
				s.Push(m.values()...)
			}
			return
		}
		if anchored {
			break
		}
	}
	s.Push(lua.Nil)
}

// findLiteral leaves only a short head of the needle to strings.Index, which
// cannot be interrupted and can be made to take quadratic time on a long one.
func findLiteral(s *lua.State, text, needle string, start int) {
	head := needle[:min(len(needle), 32)]
	for ; start <= len(text); start++ {
		skipped := strings.Index(text[start:], head)
		if skipped < 0 {
			s.WorkBytes(len(text) - start)
			break
		}
		start += skipped
		s.WorkBytes(skipped + len(needle))
		if strings.HasPrefix(text[start:], needle) {
			s.Push(lua.Int(start+1), lua.Int(start+len(needle)))
			return
		}
	}
	s.Push(lua.Nil)
}

func stringGmatch(s *lua.State) {
	m, start := newMatcher(s, s.StringArg(1), s.StringArg(2)), 0
	s.Push(s.Closure(func(s *lua.State) {
		for ; start <= len(m.text); start++ {
			if m.matchAt(start) {
				start = max(m.end, start+1)
				s.Push(m.values()...)
				return
			}
		}
	}, s.Arg(1), s.Arg(2)))
}

func stringGsub(s *lua.State) {
	text := s.StringArg(1)
	pattern, anchored := strings.CutPrefix(s.StringArg(2), "^")
	with, limit := s.Arg(3), s.OptionalIntArg(4, len(text)+1)
	if _, ok := with.ToString(); !ok && with.AsTable() == nil && !with.IsFunction() {
		s.ArgError(3, "string/function/table expected")
	}

	m, b := newMatcher(s, text, pattern), s.NewBuilder()
	count, copied := 0, 0
	for at := 0; count < limit && at <= len(text); at++ {
		if m.matchAt(at) {
			count++
			b.Add(text[copied:at])
			m.substitute(b, with)
			copied, at = m.end, max(at, m.end-1)
		}
		if anchored {
			break
		}
	}
	b.Add(text[copied:])
	s.Push(b.Value(), lua.Int(count))
}

// substitute appends what gsub puts in place of the present match.
func (m *matcher) substitute(b *lua.Builder, with lua.Value) {
	if template, ok := with.ToString(); ok {
		m.expand(b, template)
		return
	}
	var v lua.Value
	if with.IsFunction() {
		v = m.s.Call(with, m.values()...)
	} else {
		v = m.s.Index(with, m.value(0))
	}
	replacement, ok := v.ToString()
	switch {
	case !v.Truthy():
		replacement = m.text[m.start:m.end]
	case !ok:
		m.s.Errorf("invalid replacement value (a %s)", v.Type())
	}
	b.Add(replacement)
}

// expand appends template with %0 to %9 filled in.
func (m *matcher) expand(b *lua.Builder, template string) {
	for {
		literal, rest, found := strings.Cut(template, "%")
		b.Add(literal)
		if !found {
			return
		}
		switch c := byteAt(rest, 0); {
		case c == '0':
			b.Add(m.text[m.start:m.end])
		case isDigit(c):
			b.Add(m.value(int(c - '1')).String())
		default:
			b.AddBytes(c)
		}
		template = rest[min(1, len(rest)):]
	}
}

// byteAt returns text[i], or the NUL that C finds past the end.
func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}
