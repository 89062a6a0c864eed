package lua

// An expr is an expression whose last step is not compiled yet, because that
// depends on whether it is read or assigned, and on where its value must go.
type expr struct {
	kind exprKind
	at   int32
	key  int32
}

type exprKind uint8

const (
	exprNone      exprKind = iota // an empty list
	exprConstant                  // at is its operand
	exprTemporary                 // at is its register; for "and" and "or", key is the jump's opcode
	exprPending                   // at is an instruction that lacks its destination
	exprCall                      // at is an instruction that lacks its count of results
	exprVarargs                   // likewise
	exprLocal                     // at is its register; this kind and the rest can be assigned
	exprUpvalue                   // at is its index
	exprGlobal                    // at is the operand of its name
	exprIndex                     // at is the table's register, and key an operand
)

func (e expr) assignable() bool { return e.kind >= exprLocal }
func (e expr) multiple() bool   { return e.kind == exprCall || e.kind == exprVarargs }

func (c *compiler) here() int32 { return int32(len(c.fn.code)) }

func (c *compiler) emit(op opcode, a, b, third int32) int32 {
	c.fn.code = append(c.fn.code, instruction{op, a, b, third})
	c.fn.lines = append(c.fn.lines, c.lastLine)
	return c.here() - 1
}

// setLine moves the last instruction to another line.
func (c *compiler) setLine(line int32) { c.fn.lines[c.here()-1] = line }

// land makes the given jumps go to the next instruction.
func (c *compiler) land(jumps ...int32) {
	for _, pc := range jumps {
		c.fn.code[pc].b = c.here()
	}
}

// blame notes, for the last instruction, where the given operands came from.
func (c *compiler) blame(operands ...int32) {
	for _, r := range operands {
		if r >= 0 && c.fn.origins[r].kind != "" {
			c.fn.notes = append(c.fn.notes, note{c.here() - 1, r, c.fn.origins[r]})
		}
	}
}

// constant returns nil, a bool, a float64 or a string as an expression.
func (c *compiler) constant(value any) expr {
	operand, ok := c.fn.operands[value]
	if !ok {
		v := Value{ref: value}
		switch value := value.(type) {
		case float64:
			v = Number(value)
		case string:
			v = Constant(value)
		}
		operand = ^int32(len(c.fn.constants))
		c.fn.constants = append(c.fn.constants, v)
		c.fn.operands[value] = operand
	}
	return expr{kind: exprConstant, at: operand}
}

// nameOf returns the string that an operand is, or "?".
func (c *compiler) nameOf(operand int32) string {
	if operand < 0 {
		if name, ok := c.fn.constants[^operand].AsString(); ok {
			return name
		}
	}
	return "?"
}

// allocate takes n registers and returns the first.
func (c *compiler) allocate(n int32) int32 {
	fn := c.fn
	first := fn.free
	if fn.free += n; fn.free >= maxRegisters {
		c.syntaxError("function or expression too complex")
	}
	for fn.registers < int(fn.free) {
		fn.registers++
		fn.origins = append(fn.origins, origin{})
	}
	clear(fn.origins[first:fn.free])
	return first
}

// release gives back those operands that are temporaries, which must be the topmost.
func (c *compiler) release(operands ...int32) {
	for _, r := range operands {
		if r >= int32(len(c.fn.locals)) {
			c.fn.free--
		}
	}
}

// read compiles the reading of e as one value. The result is a constant, a
// local, a temporary or pending.
func (c *compiler) read(e expr) (expr, origin) {
	switch e.kind {
	case exprLocal, exprTemporary:
		return e, c.fn.origins[e.at]
	case exprUpvalue:
		return c.pending(opGetUpvalue, e.at, 0), origin{"upvalue", c.fn.captures[e.at].name}
	case exprGlobal:
		return c.pending(opGetGlobal, e.at, 0), origin{"global", c.nameOf(e.at)}
	case exprIndex:
		c.release(e.at, e.key)
		value := c.pending(opGetIndex, e.at, e.key)
		c.blame(e.at)
		return value, origin{"field", c.nameOf(e.key)}
	case exprCall, exprVarargs:
		c.expand(e, 1)
		return expr{kind: exprTemporary, at: c.fn.free - 1}, origin{}
	default:
		return e, origin{}
	}
}

func (c *compiler) pending(op opcode, b, third int32) expr {
	return expr{kind: exprPending, at: c.emit(op, 0, b, third)}
}

// expand makes a call or ... give count values, in the next registers.
func (c *compiler) expand(e expr, count int32) {
	c.fn.code[e.at].c = count
	c.allocate(max(count, 0))
}

// move puts an expression that has been read into a register.
func (c *compiler) move(register int32, e expr) {
	switch {
	case e.kind == exprPending:
		c.fn.code[e.at].a = register
	case e.at != register:
		c.emit(opMove, register, e.at, 0)
	}
}

// push puts e into the next register, and returns that.
func (c *compiler) push(e expr) int32 {
	e, from := c.read(e)
	if e.kind == exprTemporary {
		c.release(e.at)
	}
	register := c.allocate(1)
	c.move(register, e)
	c.fn.origins[register] = from
	return register
}

// register returns a register that holds e.
func (c *compiler) register(e expr) int32 {
	if e.kind == exprLocal {
		return e.at
	}
	return c.push(e)
}

// operand returns a register or a constant that holds e.
func (c *compiler) operand(e expr) int32 {
	if e.kind == exprConstant {
		return e.at
	}
	return c.register(e)
}

// assign compiles target = value.
func (c *compiler) assign(target, value expr) {
	if target.kind == exprLocal {
		value, _ = c.read(value)
		if value.kind == exprTemporary {
			c.release(value.at)
		}
		c.move(target.at, value)
		return
	}
	operand := c.operand(value)
	switch target.kind {
	case exprUpvalue:
		c.emit(opSetUpvalue, target.at, operand, 0)
	case exprGlobal:
		c.emit(opSetGlobal, target.at, operand, 0)
	default:
		c.emit(opSetIndex, target.at, target.key, operand)
		c.blame(target.at)
	}
	c.release(operand)
}

// pushList finishes a list of count expressions, of which all but last are
// pushed, so that it leaves exactly want values.
func (c *compiler) pushList(last expr, count, want int32) {
	end := c.fn.free
	switch {
	case last.multiple():
		c.expand(last, max(want-count+1, 0))
		end += want - count + 1
	case last.kind == exprNone:
		c.emit(opNil, c.allocate(want), want, 0)
		end += want
	default:
		end = c.push(last) + 1 + want - count
		if want > count {
			c.emit(opNil, c.allocate(want-count), want-count, 0)
		}
	}
	c.fn.free = end
}

// pushAll finishes a list that began at the register first, and returns its length or many.
func (c *compiler) pushAll(last expr, first int32) int32 {
	if last.multiple() {
		c.expand(last, many)
		return many
	}
	if last.kind != exprNone {
		c.push(last)
	}
	return c.fn.free - first
}
