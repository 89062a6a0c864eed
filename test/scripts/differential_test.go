//go:build compat

package scripts

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the generated scripts")
	count = flag.Int("scripts", 3000, "scripts of each kind, in each protocol")
)

// accidents are the parts of a reply that mean nothing: addresses, and the signs of NaN and zero.
var accidents = regexp.MustCompile(`0x[0-9a-f]{9,}|-(nan|NAN|0[^.\dx])`)

func TestGeneratedScriptsMatchRedis(t *testing.T) {
	kinds := map[string]func(*generator) []string{
		"programs":  func(g *generator) []string { return eval(g.program()) },
		"syntax":    func(g *generator) []string { return []string{"SCRIPT", "LOAD", g.damage(g.program())} },
		"libraries": func(g *generator) []string { return eval(g.expand("<report>(<library>)")) },
		"results":   func(g *generator) []string { return eval(g.expand("<resp> return <result>")) },
		"commands":  func(g *generator) []string { return eval(g.expand("<resp> <command> <report>(<command>)")) },
	}
	for name, generate := range kinds {
		for _, protocol := range []int{2, 3} {
			t.Run(fmt.Sprintf("%s/RESP%d", name, protocol), func(t *testing.T) {
				redis := oracle.Dial(t, oracle.Start(t).Addr, protocol)
				seep := oracle.Dial(t, seeptest.Start(t).Addr, protocol)
				g := &generator{Rand: rand.New(rand.NewPCG(*seed, uint64(protocol)))}
				for i, failures := 0, 0; i < *count && failures < 10; i++ {
					command := generate(g)
					want, got := redis.Do(command...).String(), seep.Do(command...).String()
					if accidents.ReplaceAllString(got, "$1") != accidents.ReplaceAllString(want, "$1") {
						failures++
						t.Errorf("script %d: %s\n seep: %s\nredis: %s", i, strings.Replace(strings.Join(command, " "), prelude, "", 1), got, want)
					}
					if i%1000 == 999 {
						seep.Do("SCRIPT", "FLUSH") // Loaded scripts would fill the cache.
					}
				}
			})
		}
	}
}

// Damaged scripts may never end, so Redis cannot be asked. Seep must answer each, and not by a panic.
func TestDamagedScriptsAreAnswered(t *testing.T) {
	seep := oracle.Dial(t, seeptest.Start(t, "--busy-reply-threshold", "10").Addr, 2)
	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	for range *count {
		script := g.damage(g.program() + g.expand(", pcall(function() return <library> end)"))
		if reply := seep.Do(eval(script)...); strings.Contains(reply.Text, "internal error") {
			t.Errorf("%s\n%s", script, reply)
		}
	}
}

func eval(script string) []string {
	return []string{"EVAL", prelude + script, "2", "k1", "k2", "10", "text"}
}

// prelude defines show, which turns any values into text that keeps their types and the order of their fields.
const prelude = `local function text(v, depth) ` +
	`if type(v) == 'string' then return string.format('%q', v) end ` +
	`if type(v) == 'function' then return 'function' end ` +
	`if type(v) ~= 'table' then return tostring(v) end ` +
	`if depth > 3 then return '{...}' end ` +
	`for k in pairs(v) do if type(k) == 'table' or type(k) == 'function' then return '{by address}' end end ` +
	`local out = {} for k, x in pairs(v) do out[#out+1] = text(k, depth+1) .. '=' .. text(x, depth+1) end ` +
	`return '{' .. table.concat(out, ',') .. '}#' .. #v end ` +
	`local function show(...) local out = {} ` +
	`for i = 1, select('#', ...) do out[i] = text((select(i, ...)), 0) end return table.concat(out, ' ') end `
