package lua

import (
	"fmt"
	"strings"
)

// A token's kind is its own text for a keyword or a symbol, or one of these.
const (
	tokenName   = "<name>"
	tokenNumber = "<number>"
	tokenString = "<string>"
	tokenEnd    = "<eof>"
)

var keywords = map[string]bool{
	"and": true, "break": true, "do": true, "else": true, "elseif": true, "end": true, "false": true,
	"for": true, "function": true, "if": true, "in": true, "local": true, "nil": true, "not": true,
	"or": true, "repeat": true, "return": true, "then": true, "true": true, "until": true, "while": true,
}

type token struct {
	kind string
	text string // as an error message shows it
	str  string
	num  float64
}

// syntaxError is the panic that ends a compilation.
type syntaxError string

func (e syntaxError) Error() string { return string(e) }

type lexer struct {
	chunk  string
	source string
	pos    int
	line   int32
}

func isDigit(c byte) bool   { return '0' <= c && c <= '9' }
func isLetter(c byte) bool  { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isNewline(c byte) bool { return c == '\n' || c == '\r' }

func (l *lexer) fail(message string) {
	const maxName = 80
	panic(syntaxError(fmt.Sprintf("%s:%d: %s", displayName(l.chunk, maxName), l.line, message)))
}

func (l *lexer) failNear(message, near string) {
	near, _, _ = strings.Cut(near, "\x00")
	l.fail(message + " near '" + near + "'")
}

func (l *lexer) done() bool { return l.pos >= len(l.source) }

// peek returns the byte that is ahead bytes on, or 0 past the end.
func (l *lexer) peek(ahead int) byte {
	if l.pos+ahead < len(l.source) {
		return l.source[l.pos+ahead]
	}
	return 0
}

func (l *lexer) skipWhile(accept func(byte) bool) {
	for !l.done() && accept(l.peek(0)) {
		l.pos++
	}
}

// newline skips one line break of any convention.
func (l *lexer) newline() {
	if next := l.peek(1); isNewline(next) && next != l.peek(0) {
		l.pos++
	}
	l.pos++
	l.line++
}

func (l *lexer) scan() token {
	for !l.done() {
		switch c := l.peek(0); {
		case isNewline(c):
			l.newline()
		case strings.IndexByte(Spaces, c) >= 0:
			l.pos++
		case c == '-' && l.peek(1) == '-':
			l.comment()
		case isLetter(c):
			return l.word()
		case isDigit(c) || c == '.' && isDigit(l.peek(1)):
			return l.number()
		case c == '"' || c == '\'':
			return l.quoted()
		case c == '[' && (l.peek(1) == '[' || l.peek(1) == '='):
			return l.longString()
		default:
			return l.symbol()
		}
	}
	return token{kind: tokenEnd, text: tokenEnd}
}

func (l *lexer) comment() {
	l.pos += 2
	if level, ok := l.bracket('['); ok {
		l.longText(level, "comment")
		return
	}
	l.skipWhile(func(c byte) bool { return !isNewline(c) })
}

func (l *lexer) word() token {
	start := l.pos
	l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	word := l.source[start:l.pos]
	if keywords[word] {
		return token{kind: word, text: word}
	}
	return token{kind: tokenName, text: word}
}

func (l *lexer) number() token {
	start := l.pos
	l.skipWhile(func(c byte) bool { return isDigit(c) || c == '.' })
	if l.peek(0)|0x20 == 'e' && (l.peek(1) == '+' || l.peek(1) == '-') {
		l.pos += 2
	}
	l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	numeral := l.source[start:l.pos]
	f, ok := ParseNumber(numeral)
	if !ok {
		l.failNear("malformed number", numeral)
	}
	return token{kind: tokenNumber, text: numeral, num: f}
}

func (l *lexer) symbol() token {
	rest := l.source[l.pos:]
	symbol := rest[:1]
	for _, long := range [...]string{"...", "..", "==", "~=", "<=", ">="} {
		if strings.HasPrefix(rest, long) {
			symbol = long
			break
		}
	}
	l.pos += len(symbol)
	if c := symbol[0]; c < ' ' || c == 0x7f {
		return token{kind: symbol, text: fmt.Sprintf("char(%d)", c)}
	}
	return token{kind: symbol, text: symbol}
}

func (l *lexer) quoted() token {
	quote := l.peek(0)
	l.pos++
	read := []byte{quote}
	for {
		switch c := l.peek(0); {
		case l.done():
			l.failNear("unfinished string", tokenEnd)
		case isNewline(c):
			l.failNear("unfinished string", string(read))
		case c == '\\':
			l.pos++
			read = l.escape(read)
		case c == quote:
			l.pos++
			text := string(append(read, quote))
			return token{kind: tokenString, text: text, str: text[1 : len(text)-1]}
		default:
			l.pos++
			read = append(read, c)
		}
	}
}

// escape appends what follows a backslash.
func (l *lexer) escape(read []byte) []byte {
	c := l.peek(0)
	switch {
	case l.done():
		return read
	case isNewline(c):
		l.newline()
		return append(read, '\n')
	case isDigit(c):
		code := 0
		for end := l.pos + 3; l.pos < end && isDigit(l.peek(0)); l.pos++ {
			code = code*10 + int(l.peek(0)-'0')
		}
		if code > 255 {
			l.failNear("escape sequence too large", string(read))
		}
		return append(read, byte(code))
	}
	l.pos++
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		c = "\a\b\f\n\r\t\v"[i]
	}
	return append(read, c)
}

// bracket counts the equals signs in a long bracket such as [==[, and reports whether one is here.
func (l *lexer) bracket(side byte) (level int, ok bool) {
	if l.peek(0) != side {
		return 0, false
	}
	for l.peek(level+1) == '=' {
		level++
	}
	return level, l.peek(level+1) == side
}

func (l *lexer) longString() token {
	level, ok := l.bracket('[')
	equals := strings.Repeat("=", level)
	if !ok {
		l.failNear("invalid long string delimiter", "["+equals)
	}
	str := l.longText(level, "string")
	return token{kind: tokenString, text: "[" + equals + "[" + str + "]" + equals + "]", str: str}
}

// longText reads from an opening long bracket to its match.
func (l *lexer) longText(level int, what string) string {
	l.pos += level + 2
	if isNewline(l.peek(0)) {
		l.newline()
	}
	var read []byte
	for !l.done() {
		if n, ok := l.bracket(']'); ok && n == level {
			l.pos += level + 2
			return string(read)
		}
		if c := l.peek(0); isNewline(c) {
			l.newline()
			read = append(read, '\n')
		} else {
			l.pos++
			read = append(read, c)
		}
	}
	l.failNear("unfinished long "+what, tokenEnd)
	return ""
}
