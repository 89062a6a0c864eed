package lua

import (
	"fmt"
	"slices"
)

const (
	// MaxSource is the length of the longest chunk, in bytes.
	MaxSource = 1 << 20

	maxLocals    = 200
	maxUpvalues  = 60
	maxRegisters = 250
)

// Program is a compiled chunk.
type Program struct {
	main *proto
	size int
}

// Size estimates the bytes that p keeps in memory.
func (p *Program) Size() int { return p.size }

// Compile compiles source in one pass. Messages call it chunk, less a leading @ or =.
func Compile(chunk, source string) (program *Program, err error) {
	if len(source) > MaxSource {
		return nil, fmt.Errorf("the script has %d bytes, and the limit is %d", len(source), MaxSource)
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case syntaxError:
			err = cause
		default:
			panic(cause)
		}
	}()
	c := &compiler{lexer: lexer{chunk: chunk, source: source, line: 1}, inScope: map[string]int{}}
	c.openFunction(0).variadic = true
	c.advance()
	c.statements()
	c.check(tokenEnd)
	main := c.closeFunction()
	return &Program{main: main, size: main.size() + len(chunk) + 2*len(source)}, nil
}

type compiler struct {
	lexer
	token    token
	ahead    *token // the token after it, if that has been read
	lastLine int32  // of the token before it; an instruction gets this line
	nesting  int
	fn       *function
	// inScope counts the local variables of each name, in all open functions, so
	// that a global is known without a search through them.
	inScope map[string]int
}

// function is a proto under construction. Its local variables take the first
// registers, and temporaries are stacked above them.
type function struct {
	*proto
	outer    *function
	line     int32
	locals   []string
	scopes   []scope
	free     int32         // the first register not in use
	origins  []origin      // of the value in each register
	operands map[any]int32 // of each constant
}

type scope struct {
	firstLocal int32
	loop       bool
	captured   bool    // a closure uses one of its variables
	breaks     []int32 // jumps to the end of the loop
}

func (c *compiler) advance() {
	c.lastLine = c.line
	if c.ahead != nil {
		c.token, c.ahead = *c.ahead, nil
	} else {
		c.token = c.scan()
	}
}

func (c *compiler) lookAhead() string {
	c.ahead = new(c.scan())
	return c.ahead.kind
}

func (c *compiler) syntaxError(message string) { c.failNear(message, c.token.text) }

func (c *compiler) accept(kind string) bool {
	if c.token.kind != kind {
		return false
	}
	c.advance()
	return true
}

func (c *compiler) check(kind string) {
	if c.token.kind != kind {
		c.syntaxError("'" + kind + "' expected")
	}
}

func (c *compiler) expect(kind string) {
	c.check(kind)
	c.advance()
}

// expectClosing is expect for the partner of an opening token on the given line.
func (c *compiler) expectClosing(kind, opening string, line int32) {
	if c.token.kind != kind && line != c.line {
		c.syntaxError(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", kind, opening, line))
	}
	c.expect(kind)
}

func (c *compiler) name() string {
	name := c.token.text
	c.expect(tokenName)
	return name
}

// nest counts one level of recursion; the caller takes it off again.
func (c *compiler) nest() {
	if c.nesting++; c.nesting >= maxNesting {
		c.fail("chunk has too many syntax levels")
	}
}

func (c *compiler) checkLimit(fn *function, count, limit int, what string) {
	switch {
	case count <= limit:
	case fn.outer == nil:
		c.fail(fmt.Sprintf("main function has more than %d %s", limit, what))
	default:
		c.fail(fmt.Sprintf("function at line %d has more than %d %s", fn.line, limit, what))
	}
}

func (c *compiler) openFunction(line int32) *function {
	c.fn = &function{
		proto:    &proto{chunk: c.chunk},
		outer:    c.fn,
		line:     line,
		scopes:   []scope{{}},
		operands: map[any]int32{},
	}
	return c.fn
}

func (c *compiler) closeFunction() *proto {
	c.emit(opReturn, 0, 0, 0)
	c.forget(0)
	p := c.fn.proto
	c.fn = c.fn.outer
	return p
}

func (c *compiler) openScope(loop bool) {
	c.fn.scopes = append(c.fn.scopes, scope{firstLocal: int32(len(c.fn.locals)), loop: loop})
}

func (c *compiler) closeScope() {
	fn := c.fn
	closing := fn.scopes[len(fn.scopes)-1]
	fn.scopes = fn.scopes[:len(fn.scopes)-1]
	c.land(closing.breaks...)
	// A break skips the ends of inner scopes, so it too needs their variables detached.
	if closing.captured || len(closing.breaks) > 0 {
		c.emit(opClose, closing.firstLocal, 0, 0)
	}
	c.forget(closing.firstLocal)
}

// forget ends the scope of the local variables from first on.
func (c *compiler) forget(first int32) {
	for _, name := range c.fn.locals[first:] {
		c.inScope[name]--
	}
	c.fn.locals, c.fn.free = c.fn.locals[:first], first
}

// declare names the registers just above the present local variables.
func (c *compiler) declare(names ...string) {
	c.checkLimit(c.fn, len(c.fn.locals)+len(names), maxLocals, "local variables")
	for _, name := range names {
		c.fn.origins[len(c.fn.locals)] = origin{"local", name}
		c.fn.locals = append(c.fn.locals, name)
		c.inScope[name]++
	}
}

// resolve finds the variable that fn means by name, capturing it if it belongs to an outer function.
func (c *compiler) resolve(fn *function, name string) (exprKind, int32) {
	if c.inScope[name] == 0 {
		return exprGlobal, 0
	}
	for i, local := range slices.Backward(fn.locals) {
		if local == name {
			return exprLocal, int32(i)
		}
	}
	if i := slices.IndexFunc(fn.captures, func(known capture) bool { return known.name == name }); i >= 0 {
		return exprUpvalue, int32(i)
	}
	kind, index := c.resolve(fn.outer, name)
	if kind == exprLocal {
		fn.outer.scopeOf(index).captured = true
	}
	fn.captures = append(fn.captures, capture{name: name, index: index, local: kind == exprLocal})
	c.checkLimit(fn, len(fn.captures), maxUpvalues, "upvalues")
	return exprUpvalue, int32(len(fn.captures) - 1)
}

func (fn *function) scopeOf(local int32) *scope {
	i := len(fn.scopes) - 1
	for fn.scopes[i].firstLocal > local {
		i--
	}
	return &fn.scopes[i]
}
