package resp

import (
	"math"
	"testing"
)

// The texts are what Redis 8.8 sends for these doubles.
func TestAppendFloat(t *testing.T) {
	for f, want := range map[float64]string{
		0: "0", 1.5: "1.5", -7: "-7", 1e8: "100000000", 1e18: "1000000000000000000", 5e18: "5e+18", 1e100: "1e+100",
		1 << 63: "9223372036854776000", 0.30000000000000004: "0.30000000000000004", 0.000001: "0.000001", 1e-7: "1e-7",
		0.00012345: "1.2345e-4", 1234.1234567: "1234.1234567", 12345.1234567: "1.23451234567e+4",
		math.Inf(1): "inf", math.Inf(-1): "-inf",
	} {
		if got := string(AppendFloat(nil, f)); got != want {
			t.Errorf("%v is written as %s, want %s", f, got, want)
		}
	}
}
