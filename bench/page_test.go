package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"
)

func TestMergeRewritesOnlyMeasuredRows(t *testing.T) {
	text, err := os.ReadFile(filepath.Join("..", pagePath))
	if err != nil {
		t.Fatal(err)
	}
	p := page(text)
	merge := func(known []row, results ...result) []entry {
		t.Helper()
		entries, err := p.merge(known, results)
		if err != nil {
			t.Fatal(err)
		}
		return entries
	}
	merge(nil)
	prose := p

	first, second := row{name: "first", table: memory, goal: goal{ratio: 0.25}}, row{name: "second", table: memory}
	known := []row{first, second}
	merge(known, measured(second, sample{10}, sample{20}))
	merge(known, measured(first, sample{1}, sample{2}, sample{3}))
	entries := merge(known, measured(first, sample{40}, sample{20}))

	const want = `| Row | Server | Bytes per key | Seep / peer | Goal | Result |
| --- | --- | --: | --: | --- | --- |
| first | Seep | 40.0 |  |  |  |
|  | Redis | 20.0 | 2.00 | ≤ 0.25 | short |
| second | Seep | 10.0 |  |  |  |
|  | Redis | 20.0 | 0.50 |  |  |
`
	if _, got, _, _ := p.cut(memory.name); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	wantMarks := map[string]plotter.XYs{goalMark: {{X: 2, Y: 1}}, "Redis": {{X: -1, Y: 1}, {X: 1, Y: 0}}}
	if got := marks(entries); !reflect.DeepEqual(got, wantMarks) {
		t.Errorf("the plot has %v, want %v", got, wantMarks)
	}
	if merge(nil); p != prose {
		t.Errorf("with no rows left, the page is not its prose:\n%s", p)
	}
}

func TestMergeNamesAMissingMarker(t *testing.T) {
	p := page("<!-- bench:throughput -->\n")
	if _, err := p.merge(nil, nil); err == nil || !strings.Contains(err.Error(), "<!-- /bench:throughput -->") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add("| a | b |\n|  | c |\n| d |\n")
	f.Fuzz(func(t *testing.T, text string) {
		for name, lines := range parseTable(text, 2) {
			for _, l := range lines {
				if len(l) != 2 || l[0] != name && l[0] != "" {
					t.Errorf("row %q has the line %q", name, l)
				}
			}
		}
	})
}
