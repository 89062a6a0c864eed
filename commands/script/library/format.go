package library

import (
	"math"
	"strconv"
	"strings"

	"seep/commands/script/lua"
)

// A directive is one % item of string.format. Go's fmt differs from C's printf
// in too many corners, and counts runes, so the padding is done here.
type directive struct {
	flags     string
	width     int
	precision int // -1 if not given
	verb      byte
}

func stringFormat(s *lua.State) {
	format, b := s.StringArg(1), s.NewBuilder()
	for arg := 2; ; {
		literal, rest, found := strings.Cut(format, "%")
		b.Add(literal)
		switch {
		case !found:
			s.Push(b.Value())
			return
		case byteAt(rest, 0) == '%':
			b.Add("%")
			format = rest[1:]
		case arg > s.ArgCount():
			s.ArgError(arg, "no value")
		default:
			var d directive
			d, format = cutDirective(s, rest)
			d.write(s, b, arg)
			arg++
		}
	}
}

func cutDirective(s *lua.State, format string) (directive, string) {
	const flags = "-+ #0"
	rest := strings.TrimLeft(format, flags)
	d := directive{flags: format[:len(format)-len(rest)], precision: -1}
	if len(d.flags) > len(flags) {
		s.Errorf("invalid format (repeated flags)")
	}
	twoDigits := func() (n int) {
		for i := 0; i < 2 && isDigit(byteAt(rest, 0)); i++ {
			n, rest = n*10+int(rest[0]-'0'), rest[1:]
		}
		return n
	}
	d.width = twoDigits()
	if byteAt(rest, 0) == '.' {
		rest = rest[1:]
		d.precision = twoDigits()
	}
	if d.verb = byteAt(rest, 0); isDigit(d.verb) {
		s.Errorf("invalid format (width or precision too long)")
	}
	return d, rest[min(1, len(rest)):]
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func (d directive) write(s *lua.State, b *lua.Builder, arg int) {
	switch d.verb {
	case 'c':
		b.Add(CString(d.pad("", string([]byte{byte(s.IntArg(arg))}), false)))
	case 'd', 'i':
		n := lua.Truncate(s.NumberArg(arg))
		b.Add(d.integer(d.sign(n < 0), strings.TrimPrefix(strconv.FormatInt(n, 10), "-")))
	case 'o', 'u', 'x', 'X':
		b.Add(d.cased(d.unsigned(toUnsigned(s.NumberArg(arg)))))
	case 'e', 'E', 'f', 'g', 'G':
		b.Add(d.cased(d.float(s.NumberArg(arg))))
	case 'q':
		quote(b, s.StringArg(arg))
	case 's':
		b.Add(d.text(s.StringArg(arg)))
	default:
		s.Errorf("invalid option '%%%s' to 'format'", CString(string([]byte{d.verb})))
	}
}

// toUnsigned converts as C does on x86.
func toUnsigned(f float64) uint64 {
	if f >= 1<<63 {
		return uint64(lua.Truncate(f-1<<63)) ^ 1<<63
	}
	return uint64(lua.Truncate(f))
}

func (d directive) cased(text string) string {
	if isUpper(d.verb) {
		return strings.ToUpper(text)
	}
	return text
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has('+'):
		return "+"
	case d.has(' '):
		return " "
	}
	return ""
}

// pad widens a field. Zeros, if allowed and asked for, go between prefix and body.
func (d directive) pad(prefix, body string, zeros bool) string {
	gap := max(d.width-len(prefix)-len(body), 0)
	switch {
	case d.has('-'):
		return prefix + body + strings.Repeat(" ", gap)
	case zeros && d.has('0'):
		return prefix + strings.Repeat("0", gap) + body
	}
	return strings.Repeat(" ", gap) + prefix + body
}

func (d directive) integer(prefix, digits string) string {
	if digits == "0" && d.precision == 0 {
		digits = ""
	}
	digits = strings.Repeat("0", max(d.precision-len(digits), 0)) + digits
	if d.verb == 'o' && d.has('#') && byteAt(digits, 0) != '0' {
		digits = "0" + digits
	}
	return d.pad(prefix, digits, d.precision < 0)
}

func (d directive) unsigned(n uint64) string {
	switch {
	case d.verb == 'o':
		return d.integer("", strconv.FormatUint(n, 8))
	case d.verb == 'u':
		return d.integer("", strconv.FormatUint(n, 10))
	case d.has('#') && n != 0:
		return d.integer("0x", strconv.FormatUint(n, 16))
	}
	return d.integer("", strconv.FormatUint(n, 16))
}

func (d directive) float(f float64) string {
	sign, size := d.sign(math.Signbit(f)), math.Abs(f)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return d.pad(sign, lua.Number(size).String(), false)
	}
	verb, precision := d.verb|('a'-'A'), d.precision
	if precision < 0 {
		precision = 6
	}
	body := strconv.FormatFloat(size, verb, precision, 64)
	if d.has('#') {
		body = alternateForm(body, verb, precision)
	}
	return d.pad(sign, body, true)
}

// alternateForm gives a number the point, and for %g the trailing zeros, that the # flag asks for.
func alternateForm(number string, verb byte, precision int) string {
	mantissa, exponent := number, ""
	if i := strings.IndexByte(number, 'e'); i >= 0 {
		mantissa, exponent = number[:i], number[i:]
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += "."
	}
	if verb == 'g' {
		significant := len(strings.TrimLeft(strings.Replace(mantissa, ".", "", 1), "0"))
		mantissa += strings.Repeat("0", max(precision-max(significant, 1), 0))
	}
	return mantissa + exponent
}

func (d directive) text(text string) string {
	const wholeFrom = 100 // Lua keeps a string this long from printf, NULs and all.
	switch {
	case d.precision >= 0:
		text = text[:min(len(text), d.precision)]
	case len(text) >= wholeFrom:
		return text
	}
	return d.pad("", CString(text), false)
}

func quote(b *lua.Builder, text string) {
	b.Add(`"`)
	for i := range len(text) {
		switch c := text[i]; c {
		case '"', '\\', '\n':
			b.AddBytes('\\', c)
		case '\r':
			b.Add(`\r`)
		case 0:
			b.Add(`\000`)
		default:
			b.AddBytes(c)
		}
	}
	b.Add(`"`)
}
