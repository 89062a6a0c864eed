package commands

import (
	"bytes"
	"fmt"
	"time"
)

// maxPeriod is ten years, leap days included.
const maxPeriod = 3653 * 24 * time.Hour

// parsePeriod reads a positive number of seconds with up to three decimals.
// what names the argument in the error.
func parsePeriod(arg []byte, what string) (time.Duration, error) {
	whole, decimals, _ := bytes.Cut(arg, []byte("."))
	for len(decimals) > 3 && decimals[len(decimals)-1] == '0' {
		decimals = decimals[:len(decimals)-1]
	}
	var period time.Duration
	valid := len(decimals) <= 3
	for _, c := range whole {
		valid = valid && c-'0' <= 9 && period <= maxPeriod
		period = period*10 + time.Duration(c-'0')*time.Second
	}
	unit := time.Second
	for _, c := range decimals {
		valid, unit = valid && c-'0' <= 9, unit/10
		period += time.Duration(c-'0') * unit
	}
	if !valid || period <= 0 || period > maxPeriod {
		return 0, fmt.Errorf("ERR %s must be from 0.001 to %d seconds (ten years), with at most three decimals, not '%s'",
			what, maxPeriod/time.Second, quoted(arg, maxQuoted))
	}
	return period, nil
}
