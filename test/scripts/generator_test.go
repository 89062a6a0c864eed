//go:build compat

package scripts

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// A generator writes scripts from the grammar.
type generator struct {
	*rand.Rand
	depth int
}

var (
	placeholder = regexp.MustCompile(`<[a-z]+>`)
	token       = regexp.MustCompile(`\w+|\s+|.`)
)

// expand fills in every <rule> of a template. Deep down it takes only a rule's
// first few choices, which lead to an end.
func (g *generator) expand(template string) string {
	const deep, few = 5, 3
	g.depth++
	defer func() { g.depth-- }()
	return placeholder.ReplaceAllStringFunc(template, func(name string) string {
		rule := strings.Trim(name, "<>")
		choices := grammar[rule]
		if g.depth > deep && slices.Contains(recursive, rule) {
			choices = choices[:few]
		}
		return g.expand(choices[g.IntN(len(choices))])
	})
}

func (g *generator) program() string {
	return g.expand(`local log = {}
local function note(...) log[#log+1] = show(...) return ... end
local function f(x, ...) return x, ... end
local meta = {} for _, event in ipairs{'add', 'sub', 'mul', 'div', 'mod', 'pow', 'unm', 'concat', 'eq', 'lt', 'le', 'call', 'index', 'newindex'} do
  if #event ~= <digit> then meta['__' .. event] = function(_, y) note(event, type(y)) return <digit> end end end
local a, b, c, s, t, o = <number>, <digit>, 2, <string>, <table>, setmetatable({}, meta)
<guarded>
<guarded>
<guarded>
<statement>
note(a, b, c, s, t) return log`)
}

// damage drops, repeats or replaces a token.
func (g *generator) damage(script string) string {
	tokens := token.FindAllString(script, -1)
	at := g.IntN(len(tokens))
	switch g.IntN(4) {
	case 0:
		tokens[at] = ""
	case 1:
		tokens[at] = tokens[g.IntN(len(tokens))]
	case 2:
		tokens = tokens[:at]
	default:
		tokens[at] = g.expand(" <junk> ")
	}
	return strings.Join(tokens, "")
}
