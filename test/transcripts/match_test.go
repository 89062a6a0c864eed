package transcripts

import (
	"regexp"
	"strconv"
	"strings"
)

var wildcard = regexp.MustCompile(`<any>|<(\$\w+)>|<(-?\d+)\.\.(-?\d+)>`)

// matches reports whether a rendered reply fits a pattern, and records what each <$name> matched.
func matches(pattern, text string, remembered map[string]string) bool {
	wildcards := wildcard.FindAllStringSubmatch(pattern, -1)
	var expression strings.Builder
	for i, literal := range wildcard.Split(pattern, -1) {
		expression.WriteString(regexp.QuoteMeta(literal))
		switch {
		case i == len(wildcards):
		case wildcards[i][2] != "":
			expression.WriteString(`(-?\d+)`)
		default:
			expression.WriteString(`(.*?)`)
		}
	}
	found := regexp.MustCompile("^" + expression.String() + "$").FindStringSubmatch(text)
	if found == nil {
		return false
	}
	for i, w := range wildcards {
		name, low, high, value := w[1], w[2], w[3], found[i+1]
		if name != "" {
			remembered[name] = value
		}
		if low != "" && (integer(value) < integer(low) || integer(value) > integer(high)) {
			return false
		}
	}
	return true
}

// integer converts digits that an expression has matched. Too many give the nearest value there is.
func integer(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
