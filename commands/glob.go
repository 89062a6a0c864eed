package commands

// matchGlob reports whether name matches a pattern in Redis's style: * and ?,
// classes such as [^a-c], and a backslash to quote. It never takes more than
// the product of their lengths.
func matchGlob(pattern []byte, name string) bool {
	var p, n int
	afterStar, starTook := -1, 0
	for n < len(name) {
		if p < len(pattern) && pattern[p] == '*' {
			p++
			afterStar, starTook = p, n
		} else if size, ok := matchByte(pattern[p:], name[n]); ok {
			p, n = p+size, n+1
		} else if afterStar >= 0 {
			starTook++
			p, n = afterStar, starTook
		} else {
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// matchByte matches c against the first element of a pattern, and returns the size of that.
func matchByte(pattern []byte, c byte) (size int, ok bool) {
	switch {
	case len(pattern) == 0:
		return 0, false
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchClass(pattern, c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == c
	default:
		return 1, pattern[0] == c
	}
}

func matchClass(pattern []byte, c byte) (size int, ok bool) {
	i, negated := 1, len(pattern) > 1 && pattern[1] == '^'
	if negated {
		i++
	}
	for i < len(pattern) && pattern[i] != ']' {
		switch rest := pattern[i:]; {
		case rest[0] == '\\' && len(rest) > 1:
			ok, i = ok || rest[1] == c, i+2
		case len(rest) > 2 && rest[1] == '-':
			ok, i = ok || min(rest[0], rest[2]) <= c && c <= max(rest[0], rest[2]), i+3
		default:
			ok, i = ok || rest[0] == c, i+1
		}
	}
	return min(i+1, len(pattern)), ok != negated
}
