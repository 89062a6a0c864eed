package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	pagePath = "docs/performance.md"
	plotName = "performance.png"
)

// A page is the text of the performance page. It is the only record of earlier
// runs, so the rows that a run did not measure are read back from it.
type page string

// cut splits the page around what stands between a pair of markers.
func (p page) cut(name string) (before, inside, after string, err error) {
	begin, end := "<!-- bench:"+name+" -->\n", "<!-- /bench:"+name+" -->"
	before, rest, _ := strings.Cut(string(p), begin)
	inside, after, ok := strings.Cut(rest, end)
	if !ok {
		return "", "", "", fmt.Errorf("%s lacks the markers %q and %q", pagePath, begin, end)
	}
	return before + begin, inside, end + after, nil
}

func (p *page) replace(name, text string) error {
	before, _, after, err := p.cut(name)
	if err == nil {
		*p = page(before + text + after)
	}
	return err
}

// An entry is a row as the page shows it.
type entry struct {
	table *table
	lines []line
}

// merge puts results into the page's tables, keeps the other rows that are
// still known, and returns every entry, in the page's order.
func (p *page) merge(known []row, results []result) ([]entry, error) {
	var entries []entry
	for _, t := range tables {
		_, old, _, err := p.cut(t.name)
		if err != nil {
			return nil, err
		}
		byName := parseTable(old, len(t.header()))
		for _, r := range results {
			byName[r.name] = r.lines()
		}
		var lines []line
		for _, r := range known {
			if r.table == t && byName[r.name] != nil {
				lines = append(lines, byName[r.name]...)
				entries = append(entries, entry{t, byName[r.name]})
			}
		}
		if err := p.replace(t.name, formatTable(t, lines)); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// parseTable gives the lines of each row of a Markdown table, by the row's name.
// Lines of another width come from a table that had other columns, and are dropped.
func parseTable(text string, width int) map[string][]line {
	byName := map[string][]line{}
	var name string
	for text := range strings.Lines(text) {
		cells := strings.Split(text, "|")
		if len(cells) != width+2 {
			continue
		}
		l := line(cells[1 : width+1])
		for i := range l {
			l[i] = strings.TrimSpace(l[i])
		}
		if l[0] != "" {
			name = l[0]
		}
		byName[name] = append(byName[name], l)
	}
	return byName
}

func formatTable(t *table, lines []line) string {
	if len(lines) == 0 {
		return ""
	}
	rule := slices.Concat(line{"---", "---"}, slices.Repeat(line{"--:"}, len(t.columns)+1), line{"---", "---"})
	var text strings.Builder
	for _, l := range append([]line{t.header(), rule}, lines...) {
		text.WriteString("| " + strings.Join(l, " | ") + " |\n")
	}
	return text.String()
}

func updatePage(results []result, machine string) error {
	text, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	p := page(text)
	entries, err := p.merge(slices.Concat(allRows()...), results)
	if err != nil {
		return err
	}
	if err := p.credit(machine, results, entries); err != nil {
		return err
	}
	if err := drawPlot(entries, filepath.Join(filepath.Dir(pagePath), plotName)); err != nil {
		return err
	}
	return os.WriteFile(pagePath, []byte(p), 0o644)
}
