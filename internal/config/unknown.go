package config

import (
	"regexp"
	"strings"

	"github.com/agnivade/levenshtein"
)

var nameLike = regexp.MustCompile(`^[\w.*-]{0,64}`)

// printable returns as much of an unknown name as is safe to repeat: one short
// line, without a password that was typed up against it.
func printable(table []setting, name string) string {
	shown := nameLike.FindString(name)
	for _, row := range table {
		if n := len(row.name); row.secret && len(shown) > n && strings.EqualFold(shown[:n], row.name) {
			shown = shown[:n]
		}
	}
	if shown != name {
		shown += "..."
	}
	return shown
}

// nearest returns the setting that name is probably a slip for, or "".
func nearest(table []setting, name string) string {
	name = strings.ToLower(nameLike.FindString(name))
	best, limit := "", min(len(name)/4+1, 3)
	for _, row := range table {
		for _, known := range row.names() {
			if d := levenshtein.ComputeDistance(name, known); d <= limit {
				best, limit = known, d-1
			}
		}
	}
	return best
}
