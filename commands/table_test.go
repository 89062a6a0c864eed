package commands

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/commands.md")

func TestReferenceMatchesTheTable(t *testing.T) {
	const path, marker = "../docs/commands.md", "<!-- The rest is generated: go test ./commands -run Reference -update -->\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), marker)
	want := prose + marker + reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is out of date; run go test ./commands -run Reference -update", path)
	}
}

func reference() string {
	var text strings.Builder
	var current *family
	for cmd := range newTable().withSubs() {
		if cmd.family != current {
			current = cmd.family
			fmt.Fprintf(&text, "\n## %s\n\n| Command | What it does |\n|---|---|\n", current.title)
		}
		if cmd.run != nil && cmd.name != "help" {
			usage := strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(cmd.fullName, "|", " ")) + " " + cmd.syntax)
			fmt.Fprintf(&text, "| `%s` | %s |\n", strings.ReplaceAll(usage, "|", `\|`), cmd.summary)
		}
	}
	return text.String()
}

// leastWords returns the fewest words that satisfy a syntax.
func leastWords(arguments []argument) (n int) {
	for _, a := range arguments {
		switch {
		case a.optional:
		case a.kind == "oneof":
			var choices []int
			for _, choice := range a.parts {
				choices = append(choices, leastWords([]argument{choice}))
			}
			n += slices.Min(choices)
		case a.kind == "block":
			n += leastWords(a.parts)
		case a.token != "" && a.kind != "pure-token":
			n += 2
		default:
			n++
		}
	}
	return n
}

func TestRowsAreConsistent(t *testing.T) {
	for cmd := range newTable().withSubs() {
		least := cmd.words + leastWords(parseSyntax(cmd.syntax))
		switch {
		case cmd.summary == "" || cmd.run == nil && cmd.subs == nil:
			t.Errorf("%s needs a summary and a handler", cmd.fullName)
		case cmd.name != strings.ToLower(cmd.name) || len(cmd.name) > len(wordBuffer{}):
			t.Errorf("%s cannot be looked up", cmd.fullName)
		case cmd.run != nil && least != max(cmd.arity, -cmd.arity):
			t.Errorf("%s has the arity %d, and its syntax takes %d words", cmd.fullName, cmd.arity, least)
		case cmd.flags&(write|readOnly) == write|readOnly:
			t.Errorf("%s both writes and only reads", cmd.fullName)
		}
	}
}
