package lua

import "math"

// Pow returns x^y. Go's Pow loses a little with each squaring, which shows in
// the 14 digits of tostring, so the whole part of y is done in twice the precision.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	if size, times := math.Abs(rough), math.Abs(y); !(size > 1e-307 && size < 1e307 && times >= 2 && times < 1<<53) {
		return rough
	}
	whole, fraction := math.Modf(y)
	power, base := wide{high: 1}, wide{high: x}
	if whole < 0 {
		base = wide{1 / x, math.FMA(-1/x, x, 1) / x}
	}
	for n := uint64(math.Abs(whole)); n > 0; n /= 2 {
		if n%2 == 1 {
			power = power.times(base)
		}
		base = base.times(base)
	}
	return power.times(wide{high: math.Pow(x, fraction)}).high
}

// wide is the number high + low, where low is what rounding took from high.
type wide struct{ high, low float64 }

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // The conversion forbids fusing it with the sums below.
	lost := math.FMA(a.high, b.high, -product) + a.high*b.low + a.low*b.high
	high := product + lost
	return wide{high, lost - (high - product)}
}
