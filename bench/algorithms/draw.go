package main

import (
	"bytes"
	"context"
	"fmt"
	"image/color"
	"os"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

var (
	blue   = color.RGBA{G: 114, B: 178, A: 255}
	orange = color.RGBA{R: 213, G: 94, A: 255}
	grey   = color.Gray{Y: 175}
)

// drawExperiments plots what RATE.MEASURE makes of three steady clients.
func drawExperiments(s *server, path string) error {
	const perMinute = 10
	var panels []*plot.Plot
	for _, e := range []struct {
		gap, requests int
		top           float64
	}{{1, 120, 70}, {6, 20, 14}, {5, 24, 14}} {
		allowed := &plotter.Scatter{GlyphStyle: draw.GlyphStyle{Shape: draw.CircleGlyph{}, Radius: 2.5, Color: blue}}
		refused := &plotter.Scatter{GlyphStyle: draw.GlyphStyle{Shape: draw.CrossGlyph{}, Radius: 2.5, Color: orange}}
		s.nextHour()
		for i := range e.requests {
			rate, err := s.Do(context.Background(), "RATE.MEASURE", "experiment", 60).Float64()
			if err != nil {
				return err
			}
			series := allowed
			if rate > perMinute {
				series = refused
			}
			series.XYs = append(series.XYs, plotter.XY{X: float64(i * e.gap), Y: rate})
			s.clock.Advance(time.Duration(e.gap) * time.Second)
		}

		p, limitLine := panel(fmt.Sprintf("One every %d s: %d of %d refused", e.gap, refused.Len(), e.requests), perMinute)
		p.Add(allowed, refused)
		p.X.Label.Text, p.X.Min, p.X.Max, p.X.Tick.Marker = "Seconds", 0, 120, ticks(30, 120)
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker = 0, e.top, ticks(e.top/7, e.top)
		if len(panels) == 0 {
			p.Y.Label.Text = "Measured requests a minute"
			p.Legend.YOffs = 60
			p.Legend.Add("refused", refused)
			p.Legend.Add("allowed", allowed)
			p.Legend.Add("limit", limitLine)
		}
		panels = append(panels, p)
	}
	return save([][]*plot.Plot{panels}, 3.4*vg.Inch, path)
}

// drawAdmitted plots the start of the trace, and what each algorithm let through.
func drawAdmitted(trace times, results []result, path string) error {
	const shown, top = 12 * time.Minute, 3 * limit
	line := func(ts times, c color.Color) *plotter.Line {
		l := &plotter.Line{LineStyle: draw.LineStyle{Color: c, Width: 1.3}}
		for t := time.Duration(0); t <= shown; t += 200 * time.Millisecond {
			l.XYs = append(l.XYs, plotter.XY{X: t.Minutes(), Y: float64(ts.inPeriodUpTo(t))})
		}
		return l
	}
	rows := make([][]*plot.Plot, (len(results)+1)/2)
	for i, r := range results {
		p, limitLine := panel(r.algorithm, limit)
		asked, admitted := line(trace, grey), line(r.admitted, blue)
		p.Add(asked, admitted)
		p.X.Label.Text, p.X.Tick.Marker = "Minutes", ticks(2, shown.Minutes())
		p.Y.Label.Text, p.Y.Max, p.Y.Tick.Marker = "Requests in the last minute", top, ticks(limit/2, top)
		if i == 0 {
			p.Legend.Top, p.Legend.XOffs = true, -50
			p.Legend.Add("asked", asked)
			p.Legend.Add("admitted", admitted)
			p.Legend.Add("limit", limitLine)
		}
		rows[i/2] = append(rows[i/2], p)
	}
	return save(rows, 6*vg.Inch, path)
}

// panel returns a plot that has a line at the limit.
func panel(title string, limit float64) (*plot.Plot, *plotter.Function) {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p, line := plot.New(), plotter.NewFunction(func(float64) float64 { return limit })
	p.Title.Text, p.Title.Padding, line.Dashes = title, 6, []vg.Length{4, 3}
	p.Legend.Padding = 3
	p.Add(line)
	return p, line
}

func ticks(step, last float64) (all plot.ConstantTicks) {
	for value := 0.0; value <= last; value += step {
		all = append(all, plot.Tick{Value: value, Label: fmt.Sprint(value)})
	}
	return all
}

func save(rows [][]*plot.Plot, height vg.Length, path string) error {
	image := vgimg.NewWith(vgimg.UseWH(10*vg.Inch, height), vgimg.UseDPI(120))
	tiles := draw.Tiles{Rows: len(rows), Cols: len(rows[0]), PadX: 16, PadY: 16, PadTop: 8, PadBottom: 8, PadLeft: 8, PadRight: 8}
	for i, canvases := range plot.Align(rows, tiles, draw.New(image)) {
		for j, canvas := range canvases {
			rows[i][j].Draw(canvas)
		}
	}
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(path, png.Bytes(), 0o644)
}
