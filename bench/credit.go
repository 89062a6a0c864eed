package main

import (
	"cmp"
	"slices"
	"strings"
)

// rowsLabel follows the description of a run that measured only some of the page's rows.
const rowsLabel = "\nThis run measured only: "

// credit has the top of the page say where its figures come from, with one
// paragraph for each run that still has a row among the entries. The paragraph
// that names no rows stands for all that the others do not name.
func (p *page) credit(run string, results []result, entries []entry) error {
	_, old, _, err := p.cut("run")
	if err != nil {
		return err
	}
	var runs []string
	source := map[string]string{} // runs by row; "" is every other row
	for paragraph := range strings.SplitSeq(strings.TrimSpace(old), "\n\n") {
		earlier, names, _ := strings.Cut(paragraph, rowsLabel)
		runs = append(runs, earlier)
		for name := range strings.SplitSeq(strings.TrimSuffix(names, "."), "; ") {
			source[name] = earlier
		}
	}
	if !slices.Contains(runs, run) {
		runs = append(runs, run)
	}
	for _, r := range results {
		source[r.name] = run
	}

	rows := map[string][]string{} // by run
	for _, e := range entries {
		name := e.lines[0][0]
		from := cmp.Or(source[name], source[""])
		rows[from] = append(rows[from], name)
	}
	var paragraphs []string
	for _, r := range runs {
		switch {
		case rows[r] == nil:
		case paragraphs == nil:
			paragraphs = append(paragraphs, r)
		default:
			paragraphs = append(paragraphs, r+rowsLabel+strings.Join(rows[r], "; ")+".")
		}
	}
	return p.replace("run", strings.Join(paragraphs, "\n\n")+"\n")
}
