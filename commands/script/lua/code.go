package lua

// An instruction works on the registers of a call. In the comments R is a
// register, and X an operand: a register if it is not negative, and else the
// constant whose index is its complement.
type instruction struct {
	op      opcode
	a, b, c int32
}

type opcode uint8

const (
	opMove       opcode = iota // R[a] = X[b]
	opNil                      // b registers from R[a] = nil
	opGetUpvalue               // R[a] = upvalue b
	opSetUpvalue               // upvalue a = X[b]
	opGetGlobal                // R[a] = globals[X[b]]
	opSetGlobal                // globals[X[a]] = X[b]
	opGetIndex                 // R[a] = R[b][X[c]]
	opSetIndex                 // R[a][X[b]] = X[c]
	opMethod                   // R[a], R[a+1] = R[b][X[c]], R[b]
	opNewTable                 // R[a] = a table with room for b items and c fields
	opSetItems                 // R[a][c+1], ... = the b registers after R[a]
	opAdd                      // R[a] = X[b] + X[c], and likewise down to opLessEqual
	opSubtract
	opMultiply
	opDivide
	opModulo
	opPower
	opNegate // has its operand in both b and c
	opEqual
	opNotEqual
	opLess
	opLessEqual
	opNot        // R[a] = not X[b]
	opLength     // R[a] = #X[b]
	opConcat     // R[a] = R[b] .. ... .. R[c]
	opJump       // go to b
	opJumpIf     // go to b if X[a]
	opJumpUnless // go to b unless X[a]
	opCall       // c registers from R[a] = R[a](the b registers after it)
	opTailCall   // as opCall, in place of the running call
	opReturn     // return b registers from R[a]
	opForStart   // check the counter, limit and step at R[a], and go to b
	opForNext    // step R[a]; within the limit, copy it to R[a+3] and go to b
	opIterate    // c registers from R[a+3] = R[a](R[a+1], R[a+2]); unless nil, go to b
	opClosure    // R[a] = a closure of child b
	opClose      // detach the upvalues from R[a] on
	opVarargs    // c registers from R[a] = ...
	opArgTable   // R[a] = {..., n = their count}
)

// many, as a count of values, means all that there are, up to the top of the stack.
const many = -1

// proto is a compiled function.
type proto struct {
	chunk     string
	code      []instruction
	lines     []int32 // of each instruction
	constants []Value
	children  []*proto
	captures  []capture
	notes     []note
	params    int
	registers int
	variadic  bool
}

// A capture says where a new closure finds one of its upvalues.
type capture struct {
	name  string
	index int32
	local bool // a register of the enclosing call, or else one of its upvalues
}

// A note says where the value in a register came from, for the error message of one instruction.
type note struct {
	pc, register int32
	origin
}

type origin struct {
	kind string // local, global, upvalue, field or method; empty if unknown
	name string
}

// size estimates the bytes that p and its children take.
func (p *proto) size() int {
	const protoSize, instructionSize, noteSize = 192, 20, 40
	n := protoSize + cap(p.code)*instructionSize + (cap(p.notes)+cap(p.captures))*noteSize +
		cap(p.constants)*(valueSize+textSize)
	for _, child := range p.children {
		n += child.size()
	}
	return n
}
