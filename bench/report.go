package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// A line is the cells of one line of a table: the row's name (on its first line
// only), the server, the table's columns, and last the ratio, goal and verdict.
type line []string

func (t *table) header() line {
	return slices.Concat(line{"Row", "Server"}, t.columns, line{"Seep / peer", "Goal", "Result"})
}

// lines shows a result: Seep's line, then one for each peer. The goal stands
// beside the peer that it was judged against.
func (r result) lines() []line {
	ours, rival := r.series[0], r.rival()
	lines := make([]line, len(r.series))
	for i, s := range r.series {
		var name, ratio, goal, verdict string
		if s == ours {
			name = r.name
		} else {
			ratio = fmt.Sprintf("%.2f", ours.median(0)/s.median(0))
		}
		if s == rival {
			goal, verdict = r.judge(rival)
		}
		lines[i] = line{name, s.product.name}
		for column := range r.table.columns {
			lines[i] = append(lines[i], s.cell(column))
		}
		lines[i] = append(lines[i], ratio, goal, verdict)
	}
	return lines
}

// rival is the peer that the goal is about, or nil if there is no goal or no such
// peer. A bound on Seep's own figures needs none, and then stands beside those.
func (r result) rival() *series {
	if r.goal.atMost != 0 && len(r.series) == 1 {
		return r.series[0]
	}
	var best *series
	for _, s := range r.series[1:] {
		eligible := r.goal != (goal{}) && (r.goal.against == nil || r.goal.against == s.product)
		if eligible && (best == nil || r.table.advantage(s.median(0)/best.median(0)) > 1) {
			best = s
		}
	}
	return best
}

func (r result) judge(rival *series) (goal, verdict string) {
	ours := r.series[0]
	met := r.table.advantage(ours.median(0)/rival.median(0)) >= r.table.advantage(r.goal.ratio)
	goal = fmt.Sprint("≥ ", r.goal.ratio)
	if r.table.lowerIsBetter {
		goal = fmt.Sprint("≤ ", r.goal.ratio)
	}
	if limit := r.goal.atMost; limit != 0 {
		goal, met = fmt.Sprint("at most ", limit), true
		for column := range r.table.columns {
			met = met && ours.median(column) <= limit
		}
	}
	if r.goal.lessCPU {
		goal += " and less CPU"
		met = met && ours.median(cpuColumn) < rival.median(cpuColumn)
	}
	if met {
		return goal, "met"
	}
	return goal, "short"
}

// advantage turns a ratio of two figures into how many times better the first is.
func (t *table) advantage(ratio float64) float64 {
	if t.lowerIsBetter {
		return 1 / ratio
	}
	return ratio
}

func (s *series) sorted(column int) []float64 {
	values := make([]float64, len(s.samples))
	for i, sample := range s.samples {
		values[i] = sample[column]
	}
	slices.Sort(values)
	return values
}

func (s *series) median(column int) float64 {
	v := s.sorted(column)
	return (v[(len(v)-1)/2] + v[len(v)/2]) / 2
}

// cell is a column's median, to three digits or more, and its spread: half the
// range of the rounds, as a share of the median.
func (s *series) cell(column int) string {
	v, median := s.sorted(column), s.median(column)
	if median <= 0 {
		return fmt.Sprint(median)
	}
	text := strconv.FormatFloat(median, 'f', max(0, 2-int(math.Floor(math.Log10(median)))), 64)
	if len(v) > 1 {
		text += fmt.Sprintf(" ±%.0f%%", 50*(v[len(v)-1]-v[0])/median)
	}
	return text
}

func printResults(w io.Writer, results []result) error {
	var text strings.Builder
	for i, r := range results {
		lines := r.lines()
		if i == 0 || r.table != results[i-1].table {
			lines = append([]line{nil, r.table.header()}, lines...)
		}
		for _, l := range lines {
			text.WriteString(strings.Join(l, "\t") + "\n")
		}
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}
