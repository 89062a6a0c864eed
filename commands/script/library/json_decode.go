package library

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"seep/commands/script/lua"
)

// A jsonToken's kind is what an error message calls it: one of these, or what is wrong with it.
const (
	jsonObjectStart = "T_OBJ_BEGIN"
	jsonObjectEnd   = "T_OBJ_END"
	jsonArrayStart  = "T_ARR_BEGIN"
	jsonArrayEnd    = "T_ARR_END"
	jsonColon       = "T_COLON"
	jsonComma       = "T_COMMA"
	jsonString      = "T_STRING"
	jsonNumber      = "T_NUMBER"
	jsonBoolean     = "T_BOOLEAN"
	jsonNull        = "T_NULL"
	jsonEnd         = "T_END"
)

type jsonToken struct {
	kind  string
	at    int
	value lua.Value // nil unless the token is a whole value
}

var jsonFixedTokens = []struct {
	text, kind string
	value      lua.Value
}{
	{",", jsonComma, lua.Nil}, {":", jsonColon, lua.Nil},
	{"{", jsonObjectStart, lua.Nil}, {"}", jsonObjectEnd, lua.Nil},
	{"[", jsonArrayStart, lua.Nil}, {"]", jsonArrayEnd, lua.Nil},
	{"true", jsonBoolean, lua.Bool(true)}, {"false", jsonBoolean, lua.Bool(false)},
	{"null", jsonNull, lua.Null},
}

var (
	// numberStart matches as much as C's strtod reads.
	numberStart = regexp.MustCompile(`^(?i)[+-]?(inf(inity)?|nan|0x([\da-f]+\.?|\.[\da-f])[\da-f]*(p[+-]?\d+)?|(\d+\.?|\.\d)\d*(e[+-]?\d+)?)`)
	// laxNumberStart matches the numbers that strtod reads and JSON forbids.
	laxNumberStart = regexp.MustCompile(`^(?i)(\+|-?(0[x\d]|inf|nan))`)
)

// jsonDecoder reads what cjson reads, which is more than JSON: any bytes in a
// string, and any number that C knows.
type jsonDecoder struct {
	*jsonSettings
	s    *lua.State
	text string
	pos  int
}

func jsonDecode(s *lua.State) {
	checkOneArg(s)
	text := s.StringArg(1)
	if len(text) >= 2 && (text[0] == 0 || text[1] == 0) {
		s.Errorf("JSON parser does not support UTF-16 or UTF-32")
	}
	s.WorkBytes(len(text))
	d := jsonDecoder{jsonSettings: settingsOf(s), s: s, text: CString(text)}
	v := d.value(d.next(), 0)
	d.expect(d.next(), jsonEnd, "the end")
	s.Push(v)
}

func (d *jsonDecoder) expect(t jsonToken, kind, wanted string) {
	if t.kind != kind {
		d.s.Errorf("Expected %s but found %s at character %d", wanted, t.kind, t.at+1)
	}
}

func (d *jsonDecoder) value(first jsonToken, depth int) lua.Value {
	if !first.value.IsNil() {
		return first.value
	}
	if first.kind != jsonObjectStart {
		d.expect(first, jsonArrayStart, "value")
	}
	if depth++; depth > min(d.decodeDepth, maxDepth) {
		d.s.Errorf("Found too many nested data structures (%d) at character %d", depth, d.pos)
	}
	t := d.s.NewTable(0, 0)
	if first.kind == jsonObjectStart {
		d.members(jsonObjectEnd, "comma or object end", func(key jsonToken) {
			d.expect(key, jsonString, "object key string")
			d.expect(d.next(), jsonColon, "colon")
			d.s.Set(t, key.value, d.value(d.next(), depth))
		})
		return t.Value()
	}
	if d.markArrays == on {
		d.s.SetMetatable(t, arrayMetatable)
	}
	length := 0
	d.members(jsonArrayEnd, "comma or array end", func(item jsonToken) {
		length++
		d.s.SetAt(t, length, d.value(item, depth))
	})
	return t.Value()
}

// members calls read with the first token of each member of an array or object.
func (d *jsonDecoder) members(end, wanted string, read func(jsonToken)) {
	t := d.next()
	if t.kind == end {
		return
	}
	for {
		read(t)
		if t = d.next(); t.kind == end {
			return
		}
		d.expect(t, jsonComma, wanted)
		t = d.next()
	}
}

func (d *jsonDecoder) next() jsonToken {
	rest := strings.TrimLeft(d.text[d.pos:], " \t\r\n")
	d.pos = len(d.text) - len(rest)
	d.s.Work(1)
	switch c := byteAt(rest, 0); {
	case c == 0:
		return jsonToken{kind: jsonEnd, at: d.pos}
	case c == '"':
		return d.quoted()
	case c == '-' || isDigit(c):
		return d.number(rest)
	}
	for _, fixed := range jsonFixedTokens {
		if strings.HasPrefix(rest, fixed.text) {
			return d.take(len(fixed.text), fixed.kind, fixed.value)
		}
	}
	if d.decodeInvalid == on && laxNumberStart.MatchString(rest) {
		return d.number(rest)
	}
	return jsonToken{kind: "invalid token", at: d.pos}
}

func (d *jsonDecoder) take(length int, kind string, value lua.Value) jsonToken {
	d.pos += length
	return jsonToken{kind, d.pos - length, value}
}

func (d *jsonDecoder) number(rest string) jsonToken {
	const longestNumber = 4096
	length := 0
	for c := rest[0]; length < longestNumber && (isAlnum(c) || c == '.' || c == '+' || c == '-'); c = byteAt(rest, length) {
		length++
	}
	numeral := rest[:length]
	f, ok := lua.ParseNumber(numeral)
	if !ok {
		// The text is malformed either way; this only decides which error it gets.
		numeral = numberStart.FindString(numeral)
		f, ok = lua.ParseNumber(numeral)
	}
	if !ok || d.decodeInvalid == off && laxNumberStart.MatchString(rest) {
		return jsonToken{kind: "invalid number", at: d.pos}
	}
	return d.take(len(numeral), jsonNumber, lua.Number(f))
}

func (d *jsonDecoder) quoted() jsonToken {
	var read []byte
	for at := d.pos + 1; ; {
		literal := strings.IndexAny(d.text[at:], `"\`)
		if literal < 0 {
			return jsonToken{kind: "unexpected end of string", at: len(d.text)}
		}
		read = append(read, d.text[at:at+literal]...)
		if at += literal; d.text[at] == '"' {
			return d.take(at+1-d.pos, jsonString, d.s.Bytes(read))
		}
		letter := byteAt(d.text, at+1)
		if short := strings.IndexByte(jsonEscapes, letter); short >= 0 {
			read, at = append(read, jsonEscaped[short]), at+2
			continue
		}
		if letter != 'u' {
			return jsonToken{kind: "invalid escape code", at: at}
		}
		r, length := unicodeEscape(d.text[at:])
		if length == 0 {
			return jsonToken{kind: "invalid unicode escape code", at: at}
		}
		read, at = utf8.AppendRune(read, r), at+length
	}
}

// unicodeEscape reads \uXXXX, or two of them that are a surrogate pair. The length is 0 if it cannot.
func unicodeEscape(text string) (r rune, length int) {
	const size = len(`\uXXXX`)
	unit := func(text string) (rune, bool) {
		if len(text) < size || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		n, err := strconv.ParseUint(text[2:size], 16, 16)
		return rune(n), err == nil
	}
	first, ok := unit(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(first) {
		return first, size
	}
	second, _ := unit(text[size:])
	if r = utf16.DecodeRune(first, second); r == utf8.RuneError {
		return 0, 0
	}
	return r, 2 * size
}
