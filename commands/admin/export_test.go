package admin

import "slices"

// LeastWords returns the fewest words that satisfy a syntax.
func LeastWords(syntax string) int { return leastWords(parseSyntax(syntax)) }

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
