package admin

import (
	"regexp"
	"slices"
	"strings"

	"seep/internal/resp"
)

// argument is a node of a command's syntax, as COMMAND DOCS describes it.
// redis-cli makes its hints from these.
type argument struct {
	name, kind, token  string
	optional, multiple bool
	parts              []argument
}

var syntaxWord = regexp.MustCompile(`[][<>|]|[^][<>| ]+`)

// parseSyntax reads the notation of the table: a TOKEN in capitals with the
// value that follows it, [optional], <required|choice>, and "x y [x y ...]"
// for what repeats.
func parseSyntax(syntax string) []argument {
	p := syntaxParser{words: syntaxWord.FindAllString(syntax, -1)}
	return p.sequence()
}

type syntaxParser struct{ words []string }

func (p *syntaxParser) peek() string {
	if len(p.words) == 0 {
		return "]"
	}
	return p.words[0]
}

func (p *syntaxParser) next() string {
	word := p.peek()
	p.words = p.words[min(len(p.words), 1):]
	return word
}

func (p *syntaxParser) sequence() (sequence []argument) {
	for !slices.Contains([]string{"]", ">", "|", "..."}, p.peek()) {
		switch word := p.next(); {
		case word == "[" || word == "<":
			group, repeats := p.group()
			if repeats == 0 {
				group.optional = word == "["
				sequence = append(sequence, group)
				continue
			}
			first := len(sequence) - repeats
			repeated := join("block", sequence[first:])
			repeated.multiple = true
			sequence = append(sequence[:first:first], repeated)
		case word != strings.ToUpper(word):
			sequence = append(sequence, value(word, ""))
		case p.peek() != strings.ToUpper(p.peek()):
			sequence = append(sequence, value(p.next(), word))
		default:
			sequence = append(sequence, argument{name: strings.ToLower(word), kind: "pure-token", token: word})
		}
	}
	return sequence
}

// group reads up to a closing bracket. If the group ends in "...", it also
// returns how many of the arguments before it repeat.
func (p *syntaxParser) group() (group argument, repeats int) {
	var choices []argument
	for {
		sequence := p.sequence()
		choices = append(choices, join("block", sequence))
		if p.peek() == "..." {
			p.next()
			repeats = len(sequence)
		}
		if p.next() != "|" {
			return join("oneof", choices), repeats
		}
	}
}

func value(name, token string) argument {
	kind := "string"
	if strings.HasSuffix(name, "key") {
		kind = "key"
	}
	return argument{name: name, kind: kind, token: token}
}

func join(kind string, parts []argument) argument {
	if len(parts) == 1 {
		return parts[0]
	}
	return argument{name: parts[0].name + "-" + kind, kind: kind, parts: parts}
}

// writeArguments writes the "arguments" pair of a map, unless there are none.
func writeArguments(w *resp.Writer, arguments []argument) {
	if len(arguments) == 0 {
		return
	}
	w.BulkString("arguments")
	w.Array(len(arguments))
	for _, a := range arguments {
		var flags []string
		if a.optional {
			flags = append(flags, "optional")
		}
		if a.multiple {
			flags = append(flags, "multiple")
		}
		w.Map(2 + min(len(a.token), 1) + min(len(flags), 1) + min(len(a.parts), 1))
		w.Pair("name", a.name)
		w.Pair("type", a.kind)
		if a.token != "" {
			w.Pair("token", a.token)
		}
		if flags != nil {
			w.BulkString("flags")
			writeStatuses(w, flags...)
		}
		writeArguments(w, a.parts)
	}
}
