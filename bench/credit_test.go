package main

import "testing"

func TestTheTopOfThePageNamesTheRunOfEachRow(t *testing.T) {
	p := page("<!-- bench:run -->\n<!-- /bench:run -->")
	entries := []entry{{lines: []line{{"a, 1"}}}, {lines: []line{{"b"}}}, {lines: []line{{"c"}}}}
	for _, step := range []struct {
		run  string
		rows []string
		want string
	}{
		{"May.", []string{"a, 1", "b", "c"}, "May.\n"},
		{"June.", []string{"b"}, "May.\n\nJune." + rowsLabel + "b.\n"},
		{"June.", []string{"a, 1"}, "May.\n\nJune." + rowsLabel + "a, 1; b.\n"},
		{"July.", []string{"b"}, "May.\n\nJune." + rowsLabel + "a, 1.\n\nJuly." + rowsLabel + "b.\n"},
		{"July.", []string{"c"}, "June.\n\nJuly." + rowsLabel + "b; c.\n"},
		{"July.", []string{"a, 1"}, "July.\n"},
	} {
		var results []result
		for _, name := range step.rows {
			results = append(results, result{row: row{name: name}})
		}
		if err := p.credit(step.run, results, entries); err != nil {
			t.Fatal(err)
		}
		if _, got, _, _ := p.cut("run"); got != step.want {
			t.Fatalf("after %s %q: got\n%swant\n%s", step.run, step.rows, got, step.want)
		}
	}
}
