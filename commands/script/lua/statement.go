package lua

import "slices"

func (c *compiler) atBlockEnd() bool {
	switch c.token.kind {
	case "else", "elseif", "end", "until", tokenEnd:
		return true
	}
	return false
}

func (c *compiler) statements() {
	c.nest()
	for last := false; !last && !c.atBlockEnd(); {
		last = c.token.kind == "return" || c.token.kind == "break"
		c.statement()
		c.accept(";")
		c.fn.free = int32(len(c.fn.locals))
	}
	c.nesting--
}

func (c *compiler) block() {
	c.openScope(false)
	c.statements()
	c.closeScope()
}

func (c *compiler) statement() {
	switch line := c.line; {
	case c.accept("if"):
		c.ifStatement(line)
	case c.accept("while"):
		c.whileStatement(line)
	case c.accept("do"):
		c.block()
		c.expectClosing("end", "do", line)
	case c.accept("for"):
		c.forStatement(line)
	case c.accept("repeat"):
		c.repeatStatement(line)
	case c.accept("function"):
		c.functionStatement(line)
	case c.accept("local"):
		c.localStatement()
	case c.accept("return"):
		c.returnStatement()
	case c.accept("break"):
		c.breakStatement()
	default:
		// A call that is never expanded keeps no results.
		if e := c.suffixed(); e.kind != exprCall {
			c.assignment(e)
		}
	}
}

// condition compiles an expression and returns the jump that is taken if it is false.
func (c *compiler) condition() int32 {
	operand := c.operand(c.expression())
	c.release(operand)
	return c.emit(opJumpUnless, operand, 0, 0)
}

func (c *compiler) ifStatement(line int32) {
	var exits []int32
	for more := true; more; more = c.accept("elseif") {
		skip := c.condition()
		c.expect("then")
		c.block()
		if c.token.kind == "else" || c.token.kind == "elseif" {
			exits = append(exits, c.emit(opJump, 0, 0, 0))
		}
		c.land(skip)
	}
	if c.accept("else") {
		c.block()
	}
	c.land(exits...)
	c.expectClosing("end", "if", line)
}

func (c *compiler) whileStatement(line int32) {
	start := c.here()
	exit := c.condition()
	c.openScope(true)
	c.expect("do")
	c.block()
	c.emit(opJump, 0, start, 0)
	c.expectClosing("end", "while", line)
	c.closeScope()
	c.land(exit)
}

func (c *compiler) repeatStatement(line int32) {
	start := c.here()
	c.openScope(true)
	c.openScope(false)
	c.statements()
	c.expectClosing("until", "repeat", line)
	done := c.operand(c.expression()) // It sees the variables of the body.
	c.closeScope()
	c.emit(opJumpUnless, done, start, 0)
	c.closeScope()
}

func (c *compiler) forStatement(line int32) {
	c.openScope(true)
	name := c.name()
	switch c.token.kind {
	case "=":
		c.numericFor(name, line)
	case ",", "in":
		c.genericFor(c.moreNames(name))
	default:
		c.syntaxError("'=' or 'in' expected")
	}
	c.expectClosing("end", "for", line)
	c.closeScope()
}

func (c *compiler) moreNames(first string) []string {
	names := []string{first}
	for c.accept(",") {
		names = append(names, c.name())
		c.checkLimit(c.fn, len(c.fn.locals)+len(names), maxLocals, "local variables")
	}
	return names
}

func (c *compiler) numericFor(name string, line int32) {
	c.expect("=")
	control := c.push(c.expression())
	c.expect(",")
	c.push(c.expression())
	if c.accept(",") {
		c.push(c.expression())
	} else {
		c.push(c.constant(1.0))
	}
	body := c.forBody(opForStart, control, name)
	c.emit(opForNext, control, body, 0)
	c.setLine(line)
}

func (c *compiler) genericFor(names []string) {
	c.expect("in")
	control, line := c.fn.free, c.line
	last, count := c.expressionList()
	c.pushList(last, count, 3)
	body := c.forBody(opJump, control, names...)
	c.emit(opIterate, control, body, int32(len(names)))
	c.setLine(line)
}

// forBody compiles the instruction that enters a loop, and the body, whose start it returns.
func (c *compiler) forBody(enter opcode, control int32, names ...string) int32 {
	c.declare("(for)", "(for)", "(for)")
	c.expect("do")
	entry := c.emit(enter, control, 0, 0)
	c.openScope(false)
	c.allocate(int32(len(names)))
	c.declare(names...)
	c.statements()
	c.closeScope()
	c.land(entry)
	return entry + 1
}

func (c *compiler) breakStatement() {
	for i := range slices.Backward(c.fn.scopes) {
		if s := &c.fn.scopes[i]; s.loop {
			s.breaks = append(s.breaks, c.emit(opJump, 0, 0, 0))
			return
		}
	}
	c.syntaxError("no loop to break")
}

func (c *compiler) functionStatement(line int32) {
	target := c.variable()
	for c.token.kind == "." {
		target = c.field(target)
	}
	var params []string
	if c.token.kind == ":" {
		target, params = c.field(target), []string{"self"}
	}
	c.assign(target, c.functionBody(line, params...))
	c.setLine(line)
}

func (c *compiler) localStatement() {
	if c.accept("function") {
		register := c.allocate(1)
		c.declare(c.name()) // First, so that the function can call itself.
		c.move(register, c.functionBody(c.line))
		return
	}
	names := c.moreNames(c.name())
	var last expr
	var count int32
	if c.accept("=") {
		last, count = c.expressionList()
	}
	c.pushList(last, count, int32(len(names)))
	c.declare(names...)
}

func (c *compiler) returnStatement() {
	first := c.fn.free
	var last expr
	if !c.atBlockEnd() && c.token.kind != ";" {
		var count int32
		if last, count = c.expressionList(); count == 1 && last.kind == exprCall {
			c.fn.code[last.at].op = opTailCall
		}
	}
	c.emit(opReturn, first, c.pushAll(last, first), 0)
}

// assignment evaluates every value before it assigns any.
func (c *compiler) assignment(first expr) {
	var targets []expr
	for target := first; ; target = c.suffixed() {
		if target.kind == exprLocal {
			c.preserve(target.at, targets)
		}
		if !target.assignable() {
			c.syntaxError("syntax error")
		}
		targets = append(targets, target)
		c.checkLimit(c.fn, len(targets), maxNesting, "variables in assignment")
		if !c.accept(",") {
			break
		}
	}
	c.expect("=")
	last, count := c.expressionList()
	if int(count) == len(targets) {
		c.assign(targets[count-1], last)
		targets = targets[:count-1]
	} else {
		c.pushList(last, count, int32(len(targets)))
	}
	for _, target := range slices.Backward(targets) {
		c.assign(target, expr{kind: exprTemporary, at: c.fn.free - 1})
	}
}

// preserve gives earlier targets a copy of a local variable that is about to be
// assigned, so that t[i], i = 1, 2 indexes with the old i.
func (c *compiler) preserve(local int32, targets []expr) {
	saved := int32(unnamed)
	for i := range targets {
		if targets[i].kind != exprIndex {
			continue
		}
		for _, operand := range [...]*int32{&targets[i].at, &targets[i].key} {
			if *operand != local {
				continue
			}
			if saved == unnamed {
				saved = c.push(expr{kind: exprLocal, at: local})
			}
			*operand = saved
		}
	}
}
