package lua

// An operator binds its neighbours with these strengths; a weaker right side makes it right-associative.
type operator struct {
	left, right int
	op          opcode
	swapped     bool // a > b is b < a
}

var binaryOperators = map[string]operator{
	"or":  {1, 1, opJumpIf, false},
	"and": {2, 2, opJumpUnless, false},
	"==":  {3, 3, opEqual, false},
	"~=":  {3, 3, opNotEqual, false},
	"<":   {3, 3, opLess, false},
	"<=":  {3, 3, opLessEqual, false},
	">":   {3, 3, opLess, true},
	">=":  {3, 3, opLessEqual, true},
	"..":  {5, 4, opConcat, false},
	"+":   {6, 6, opAdd, false},
	"-":   {6, 6, opSubtract, false},
	"*":   {7, 7, opMultiply, false},
	"/":   {7, 7, opDivide, false},
	"%":   {7, 7, opModulo, false},
	"^":   {10, 9, opPower, false},
}

var unaryOperators = map[string]opcode{"not": opNot, "-": opNegate, "#": opLength}

const (
	unaryStrength = 8
	// itemsPerBatch is how many items of a table constructor wait in registers at most.
	itemsPerBatch = 50
)

func (c *compiler) expression() expr { return c.binding(0) }

// expressionList pushes every expression but the last, which it returns with their count.
func (c *compiler) expressionList() (last expr, count int32) {
	for last, count = c.expression(), 1; c.accept(","); count++ {
		c.push(last)
		last = c.expression()
	}
	return last, count
}

// binding compiles an expression whose operators bind more strongly than limit.
func (c *compiler) binding(limit int) expr {
	c.nest()
	var e expr
	if op, ok := unaryOperators[c.token.kind]; ok {
		c.advance()
		operand := c.operand(c.binding(unaryStrength))
		c.release(operand)
		e = c.pending(op, operand, operand)
		c.blame(operand)
	} else {
		e = c.simple()
	}
	for o := binaryOperators[c.token.kind]; o.left > limit; o = binaryOperators[c.token.kind] {
		c.advance()
		switch o.op {
		case opJumpIf, opJumpUnless:
			e = c.logical(o, e)
		case opConcat:
			e = c.concatenation(o, e)
		default:
			e = c.binary(o, e)
		}
	}
	c.nesting--
	return e
}

func (c *compiler) binary(o operator, left expr) expr {
	a := c.operand(left)
	b := c.operand(c.binding(o.right))
	c.release(a, b)
	if o.swapped {
		a, b = b, a
	}
	e := c.pending(o.op, a, b)
	if o.op < opEqual {
		c.blame(a, b)
	}
	return e
}

func (c *compiler) logical(o operator, left expr) expr {
	result := c.push(left)
	from := c.fn.origins[result]
	if left.kind == exprLocal {
		from = origin{}
	}
	skip := c.emit(o.op, result, 0, 0)
	c.release(result)
	c.push(c.binding(o.right))
	c.land(skip)
	// Errors name the left side, except in "a and b or c", where they name c.
	if left.kind != exprTemporary || left.key == 0 || left.key == int32(o.op) {
		c.fn.origins[result] = from
	}
	return expr{kind: exprTemporary, at: result, key: int32(o.op)}
}

// concatenation makes one instruction of a whole chain, so that no partial strings are built.
func (c *compiler) concatenation(o operator, left expr) expr {
	first := c.push(left)
	e := c.binding(o.right)
	if e.kind == exprPending && c.fn.code[e.at].op == opConcat {
		c.fn.code[e.at].b = first
	} else {
		last := c.push(e)
		e = c.pending(opConcat, first, last)
		c.blame(last)
	}
	c.blame(first)
	c.fn.free = first
	return e
}

func (c *compiler) simple() expr {
	var e expr
	switch c.token.kind {
	case tokenNumber:
		e = c.constant(c.token.num)
	case tokenString:
		e = c.constant(c.token.str)
	case "nil":
		e = c.constant(nil)
	case "true", "false":
		e = c.constant(c.token.kind == "true")
	case "...":
		if !c.fn.variadic {
			c.syntaxError("cannot use '...' outside a vararg function")
		}
		if c.fn.outer != nil {
			c.fn.code[0].op = opNil // in place of opArgTable
		}
		e = expr{kind: exprVarargs, at: c.emit(opVarargs, c.fn.free, 0, 0)}
	case "{":
		return c.constructor()
	case "function":
		c.advance()
		return c.functionBody(c.line)
	default:
		return c.suffixed()
	}
	c.advance()
	return e
}

func (c *compiler) variable() expr {
	name := c.name()
	kind, at := c.resolve(c.fn, name)
	if kind == exprGlobal {
		at = c.constant(name).at
	}
	return expr{kind: kind, at: at}
}

func (c *compiler) primary() expr {
	if c.token.kind == tokenName {
		return c.variable()
	}
	line := c.line
	if !c.accept("(") {
		c.syntaxError("unexpected symbol")
	}
	e := c.expression()
	c.expectClosing(")", "(", line)
	if e.assignable() || e.multiple() {
		return expr{kind: exprTemporary, at: c.push(e)}
	}
	return e
}

// suffixed compiles a primary expression with any fields, indexes and calls after it.
func (c *compiler) suffixed() expr {
	for e := c.primary(); ; {
		switch c.token.kind {
		case ".":
			e = c.field(e)
		case "[":
			table := c.register(e)
			e = expr{kind: exprIndex, at: table, key: c.bracketedKey()}
		case ":":
			e = c.arguments(c.method(e))
		case "(", "{", tokenString:
			e = c.arguments(c.push(e))
		default:
			return e
		}
	}
}

// field compiles the separator and the name that follow a table.
func (c *compiler) field(table expr) expr {
	register := c.register(table)
	c.advance()
	return expr{kind: exprIndex, at: register, key: c.constant(c.name()).at}
}

func (c *compiler) bracketedKey() int32 {
	c.expect("[")
	key := c.operand(c.expression())
	c.expect("]")
	return key
}

// method pushes a method and its object, and returns the method's register.
func (c *compiler) method(object expr) int32 {
	c.advance()
	name := c.name()
	register := c.register(object)
	c.release(register)
	c.emit(opMethod, c.fn.free, register, c.constant(name).at)
	c.blame(register)
	callee := c.allocate(2)
	c.fn.origins[callee] = origin{"method", name}
	return callee
}

// arguments compiles a call of the function in the register callee.
func (c *compiler) arguments(callee int32) expr {
	line := c.line
	var last expr
	switch c.token.kind {
	case "(":
		if line != c.lastLine {
			c.syntaxError("ambiguous syntax (function call x new statement)")
		}
		c.advance()
		if c.token.kind != ")" {
			last, _ = c.expressionList()
		}
		c.expectClosing(")", "(", line)
	case "{", tokenString:
		last = c.simple()
	default:
		c.syntaxError("function arguments expected")
	}
	call := c.emit(opCall, callee, c.pushAll(last, callee+1), 0)
	c.setLine(line)
	c.blame(callee)
	c.fn.free = callee
	return expr{kind: exprCall, at: call}
}

func (c *compiler) constructor() expr {
	line := c.line
	table := c.allocate(1)
	create := c.emit(opNewTable, table, 0, 0)
	var item expr // the latest, held back because the last one may give many values
	var items, stored, fields int32
	store := func() {
		c.emit(opSetItems, table, c.pushAll(item, table+1), stored)
		item, stored, c.fn.free = expr{}, items, table+1
	}

	c.expect("{")
	for c.token.kind != "}" {
		if item.kind != exprNone {
			c.push(item)
			if item = (expr{}); items-stored == itemsPerBatch {
				store()
			}
		}
		if c.token.kind == "[" || c.token.kind == tokenName && c.lookAhead() == "=" {
			c.constructorField(table)
			fields++
		} else {
			item = c.expression()
			items++
		}
		if !c.accept(",") && !c.accept(";") {
			break
		}
	}
	c.expectClosing("}", "{", line)

	known := items
	if item.multiple() {
		known--
	}
	if items > stored {
		store()
	}
	c.fn.code[create].b, c.fn.code[create].c = roundSize(known), roundSize(fields)
	return expr{kind: exprTemporary, at: table}
}

func (c *compiler) constructorField(table int32) {
	var key int32
	if c.token.kind == tokenName {
		key = c.constant(c.name()).at
	} else {
		key = c.bracketedKey()
	}
	c.expect("=")
	c.assign(expr{kind: exprIndex, at: table, key: key}, c.expression())
	c.release(key)
}

// roundSize rounds up to four significant bits, as the reference implementation
// does. The size shows in the length of a table with holes.
func roundSize(n int32) int32 {
	shift := 0
	for ; n >= 16; shift++ {
		n = (n + 1) / 2
	}
	return n << shift
}

// functionBody compiles from the parameters to the end. A method passes self as the first.
func (c *compiler) functionBody(line int32, params ...string) expr {
	fn := c.openFunction(line)
	c.expect("(")
	for more := c.token.kind != ")"; more; more = !fn.variadic && c.accept(",") {
		switch {
		case c.token.kind == tokenName:
			params = append(params, c.name())
		case c.accept("..."):
			fn.variadic = true
		default:
			c.syntaxError("<name> or '...' expected")
		}
	}
	fn.params = len(params)
	c.allocate(int32(len(params)))
	c.declare(params...)
	if fn.variadic {
		// As in Lua 5.0, the extra arguments are in arg, unless the function turns out to use "...".
		c.emit(opArgTable, c.allocate(1), 1, 0)
		c.declare("arg")
	}
	c.expect(")")
	c.statements()
	c.expectClosing("end", "function", line)
	child := c.closeFunction()
	c.fn.children = append(c.fn.children, child)
	return c.pending(opClosure, int32(len(c.fn.children)-1), 0)
}
