package main

import (
	"fmt"
	"image/color"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const goalMark = "Goal"

var markStyles = map[string]draw.GlyphStyle{
	goalMark: {Shape: draw.SquareGlyph{}, Radius: 5.5, Color: color.Black},
	"Redis":  {Shape: draw.CircleGlyph{}, Radius: 3.5, Color: color.RGBA{R: 213, G: 94, A: 255}},
	"Valkey": {Shape: draw.PyramidGlyph{}, Radius: 4, Color: color.RGBA{G: 114, B: 178, A: 255}},
	"Seep":   {Shape: draw.BoxGlyph{}, Radius: 3.5, Color: color.RGBA{G: 158, B: 115, A: 255}}, // where its peer is itself
}

// marks places each entry's goal and peers, the first entry on top: x is the
// base-2 logarithm of how many times better Seep is.
func marks(entries []entry) map[string]plotter.XYs {
	points := map[string]plotter.XYs{}
	for i, e := range entries {
		add := func(mark, cell string) {
			number, _, _ := strings.Cut(strings.TrimLeft(cell, "≥≤ "), " ")
			if ratio, err := strconv.ParseFloat(number, 64); err == nil && ratio > 0 {
				points[mark] = append(points[mark], plotter.XY{X: math.Log2(e.table.advantage(ratio)), Y: float64(len(entries) - 1 - i)})
			}
		}
		for _, l := range e.lines {
			program, _, _ := strings.Cut(l[1], ",")
			add(program, l[len(l)-3])
			add(goalMark, l[len(l)-2])
		}
	}
	return points
}

func drawPlot(entries []entry, path string) error {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.Title.Text = "Seep against its peers"
	p.X.Label.Text = "Times better than the peer (faster, smaller or shorter)"
	p.X.Min, p.X.Max = -1, 2
	p.Legend.Top = true

	var names []string
	for _, e := range slices.Backward(entries) {
		names = append(names, e.lines[0][0])
	}
	p.NominalY(names...)
	var ticks plot.ConstantTicks
	for power := -6.0; power <= 10; power++ {
		ticks = append(ticks, plot.Tick{Value: power, Label: fmt.Sprint(math.Exp2(power), "×")})
	}
	p.X.Tick.Marker = ticks

	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 225}, color.Gray{Y: 225}
	parity, err := plotter.NewLine(plotter.XYs{{Y: -0.5}, {Y: float64(len(entries)) - 0.5}})
	if err != nil {
		return err
	}
	p.Add(grid, parity)
	points := marks(entries)
	for _, mark := range slices.Sorted(maps.Keys(points)) {
		scatter := &plotter.Scatter{XYs: points[mark], GlyphStyle: markStyles[mark]}
		p.Add(scatter)
		p.Legend.Add(mark, scatter)
	}
	p.X.Max += 0.5                                                // room for the legend
	p.Y.Label.Text, p.Legend.XOffs, p.Legend.Padding = " ", -8, 3 // margins
	return p.Save(9*vg.Inch, vg.Points(float64(100+16*len(entries))), path)
}
