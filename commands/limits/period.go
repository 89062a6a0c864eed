package limits

import (
	"fmt"
	"time"

	"seep/commands/parse"
)

// maxPeriod is ten years, leap days included.
const maxPeriod = 3653 * 24 * time.Hour

// parsePeriod reads a positive number of seconds with up to three decimals.
// what names the argument in the error.
func parsePeriod(arg []byte, what string) (time.Duration, error) {
	var period time.Duration
	valid, unit, decimals := true, time.Second, false
	for _, c := range arg {
		switch digit := time.Duration(c - '0'); {
		case c == '.' && !decimals:
			decimals = true
		case digit > 9 || period > maxPeriod:
			valid = false
		case !decimals:
			period = period*10 + digit*time.Second
		case unit > time.Millisecond:
			unit /= 10
			period += digit * unit
		default:
			valid = valid && digit == 0
		}
	}
	if !valid || period <= 0 || period > maxPeriod {
		return 0, fmt.Errorf("%s must be from 0.001 to %d seconds (ten years), with at most three decimals, not '%s'",
			what, maxPeriod/time.Second, parse.Quoted(arg))
	}
	return period, nil
}
