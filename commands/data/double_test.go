package data

import (
	"math"
	"testing"

	"seep/internal/resp"
)

func FuzzParseScore(f *testing.F) {
	for _, text := range []string{"1", "-0", ".5e3", "0x1.8", "0x1p-2", "-Infinity", "nan", "1e400", "1e-400", "0x_1", "", "1 "} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, _, ok := parseDouble(text); ok != cFloat.Match(text) {
			t.Fatalf("%q: accepted is %v, unlike in C", text, ok)
		}
		score, err := parseScore(text)
		if err != nil {
			return
		}
		if again, err := parseScore(resp.AppendFloat(nil, score)); err != nil || again != score || math.IsNaN(score) {
			t.Errorf("%q is %v, which reads back as %v, %v", text, score, again, err)
		}
	})
}

func FuzzLongDoubleSumsCanBeReadBack(f *testing.F) {
	f.Add("0.1", "0x1.8p1")
	f.Add("1e4932", "-1e-4950")
	f.Add("1e99999999999", "inf")
	f.Fuzz(func(t *testing.T, a, b string) {
		x, ok := parseLongDouble([]byte(a))
		y, ok2 := parseLongDouble([]byte(b))
		if !ok || !ok2 {
			return
		}
		if sum, err := addLongDoubles(x, y); err == nil {
			if _, ok := parseLongDouble(sum); !ok {
				t.Errorf("%s + %s gives %s", a, b, sum)
			}
		}
	})
}
