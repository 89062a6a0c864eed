package data

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"seep/internal/resp"
)

// parseDouble reads all of text as C's strtod does, except for NaN. Like that,
// it tells when the number is too large or too small for a float64.
func parseDouble(text []byte) (f float64, inRange, ok bool) {
	if n, ok := resp.ParseInt(text); ok {
		return float64(n), true, true
	}
	exponentMarks := "eE"
	if bytes.ContainsAny(text, "xX") {
		// Go requires the exponent that C lets a hexadecimal number leave out.
		if exponentMarks = "pP"; !bytes.ContainsAny(text, exponentMarks) {
			text = append(bytes.Clone(text), "p0"...)
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if errors.Is(err, strconv.ErrSyntax) || math.IsNaN(f) || bytes.IndexByte(text, '_') >= 0 {
		return 0, false, false
	}
	if end := bytes.IndexAny(text, exponentMarks); end >= 0 {
		text = text[:end]
	}
	return f, err == nil && (f != 0 || len(bytes.Trim(text, "+-0.xX")) == 0), true
}

func parseScore(arg []byte) (float64, error) {
	score, inRange, _ := parseDouble(arg)
	if !inRange {
		return 0, errNotFloat
	}
	return score, nil
}
