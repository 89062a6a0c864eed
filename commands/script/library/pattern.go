package library

import (
	"strings"

	"seep/commands/script/lua"
)

const (
	maxCaptures = 32
	// maxDepth bounds the recursion of a match, and of encoding and decoding.
	maxDepth = 8000
)

// A matcher matches a Lua pattern by backtracking. That can take exponential
// time, so every step is charged.
type matcher struct {
	s          *lua.State
	text       string
	pattern    string
	start, end int // of the match
	captures   []capture
}

type capture struct {
	start, end int
}

// Marks in the end of a capture.
const (
	unfinished = -1
	positional = -2
)

func newMatcher(s *lua.State, text, pattern string) *matcher {
	s.WorkBytes(len(pattern))
	return &matcher{s: s, text: text, pattern: CString(pattern)}
}

// matchAt reports whether the pattern matches at start.
func (m *matcher) matchAt(start int) bool {
	m.start, m.captures = start, m.captures[:0]
	return m.match(start, m.pattern, 0)
}

// match reports whether the rest p of the pattern matches at the given place, and if so sets end.
func (m *matcher) match(at int, p string, depth int) bool {
	if depth++; depth > maxDepth {
		m.s.Errorf("pattern too complex")
	}
	for at >= 0 {
		m.s.Work(1)
		switch {
		case p == "":
			m.end = at
			return true
		case p == "$":
			m.end = at
			return at == len(m.text)
		case strings.HasPrefix(p, "()"):
			return m.open(capture{at, positional}, p[2:], depth)
		case p[0] == '(':
			return m.open(capture{at, unfinished}, p[1:], depth)
		case p[0] == ')':
			return m.close(at, p[1:], depth)
		case strings.HasPrefix(p, "%b"):
			at, p = m.balanced(at, p[2:])
		case strings.HasPrefix(p, "%f"):
			at, p = m.frontier(at, p[2:])
		case p[0] == '%' && isDigit(byteAt(p, 1)):
			at, p = m.repeated(at, int(p[1])-'1'), p[2:]
		default:
			class, rest := m.cutClass(p)
			if quantifier := byteAt(rest, 0); strings.IndexByte("?*+-", quantifier) >= 0 {
				return m.quantified(at, class, quantifier, rest[1:], depth)
			}
			if !m.accepts(class, at) {
				return false
			}
			at, p = at+1, rest
		}
	}
	return false
}

func (m *matcher) quantified(at int, class string, quantifier byte, rest string, depth int) bool {
	if quantifier == '-' {
		for ; !m.match(at, rest, depth); at++ {
			if !m.accepts(class, at) {
				return false
			}
		}
		return true
	}
	end := at
	for (quantifier != '?' || end == at) && m.accepts(class, end) {
		end++
	}
	if quantifier == '+' {
		at++
	}
	for ; end >= at; end-- {
		if m.match(end, rest, depth) {
			return true
		}
	}
	return false
}

func (m *matcher) open(c capture, rest string, depth int) bool {
	if len(m.captures) == maxCaptures {
		m.s.Errorf("too many captures")
	}
	m.captures = append(m.captures, c)
	if m.match(c.start, rest, depth) {
		return true
	}
	m.captures = m.captures[:len(m.captures)-1]
	return false
}

func (m *matcher) close(at int, rest string, depth int) bool {
	i := len(m.captures) - 1
	for i >= 0 && m.captures[i].end != unfinished {
		i--
	}
	if i < 0 {
		m.s.Errorf("invalid pattern capture")
	}
	m.captures[i].end = at
	if m.match(at, rest, depth) {
		return true
	}
	m.captures[i].end = unfinished
	return false
}

// balanced, frontier and repeated each return where the text goes on, or -1.

func (m *matcher) balanced(at int, p string) (int, string) {
	if len(p) < 2 {
		m.s.Errorf("unbalanced pattern")
	}
	if byteAt(m.text, at) != p[0] {
		return -1, ""
	}
	for i, level := at+1, 1; i < len(m.text); i++ {
		m.s.Work(1)
		switch m.text[i] {
		case p[1]:
			if level--; level == 0 {
				return i + 1, p[2:]
			}
		case p[0]:
			level++
		}
	}
	return -1, ""
}

func (m *matcher) frontier(at int, p string) (int, string) {
	if byteAt(p, 0) != '[' {
		m.s.Errorf("missing '[' after '%%f' in pattern")
	}
	set, rest := m.cutClass(p)
	var before byte
	if at > 0 {
		before = m.text[at-1]
	}
	if inSet(set, before) || !inSet(set, byteAt(m.text, at)) {
		return -1, ""
	}
	return at, rest
}

func (m *matcher) repeated(at, index int) int {
	if index < 0 || index >= len(m.captures) || m.captures[index].end == unfinished {
		m.s.Errorf("invalid capture index")
	}
	c := m.captures[index]
	if c.end == positional {
		return -1
	}
	m.s.WorkBytes(c.end - c.start)
	if !strings.HasPrefix(m.text[at:], m.text[c.start:c.end]) {
		return -1
	}
	return at + c.end - c.start
}

// cutClass splits off the start of p that stands for one character.
func (m *matcher) cutClass(p string) (class, rest string) {
	end := 1
	switch p[0] {
	case '%':
		if end++; end > len(p) {
			m.s.Errorf("malformed pattern (ends with '%%')")
		}
	case '[':
		if byteAt(p, end) == '^' {
			end++
		}
		// The first member may be a ].
		for first := end; end == first || byteAt(p, end) != ']'; end++ {
			if end >= len(p) {
				m.s.Errorf("malformed pattern (missing ']')")
			}
			if p[end] == '%' {
				end++
			}
		}
		end++
		m.s.Work(end)
	}
	return p[:end], p[end:]
}

// accepts reports whether there is a character at the given place, and it is in class.
func (m *matcher) accepts(class string, at int) bool {
	m.s.Work(len(class))
	if at >= len(m.text) {
		return false
	}
	switch c := m.text[at]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(class[1], c)
	case '[':
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

// inSet reports whether c is in a set that is given with its brackets.
func inSet(set string, c byte) bool {
	members, negated := strings.CutPrefix(set[1:], "^")
	for len(members) > 1 {
		var found bool
		switch {
		case members[0] == '%':
			found, members = inClass(members[1], c), members[2:]
		case members[1] == '-' && len(members) > 3:
			found, members = members[0] <= c && c <= members[2], members[3:]
		default:
			found, members = members[0] == c, members[1:]
		}
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isAlnum(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

// inClass reports whether c is in the class that % and name stand for.
func inClass(name, c byte) bool {
	var in bool
	switch name | ('a' - 'A') {
	case 'a':
		in = isLower(c) || isUpper(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = isLower(c)
	case 'p':
		in = ' ' < c && c < 0x7f && !isAlnum(c)
	case 's':
		in = strings.IndexByte(lua.Spaces, c) >= 0
	case 'u':
		in = isUpper(c)
	case 'w':
		in = isAlnum(c)
	case 'x':
		in = isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F'
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in == isLower(name)
}

// value returns capture i. The whole match stands in if the pattern has none.
func (m *matcher) value(i int) lua.Value {
	c := capture{m.start, m.end}
	switch {
	case i < len(m.captures):
		c = m.captures[i]
	case i > 0:
		m.s.Errorf("invalid capture index")
	}
	switch c.end {
	case unfinished:
		m.s.Errorf("unfinished capture")
	case positional:
		return lua.Int(c.start + 1)
	}
	return m.s.String(m.text[c.start:c.end])
}

func (m *matcher) values() []lua.Value {
	values := make([]lua.Value, max(len(m.captures), 1))
	for i := range values {
		values[i] = m.value(i)
	}
	return values
}
