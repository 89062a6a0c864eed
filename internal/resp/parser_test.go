package resp

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// parseAll feeds a stream to a parser, step bytes at a time and in a buffer
// that moves, and describes what it made of it.
func parseAll(p Parser, stream []byte, step int) string {
	var out strings.Builder
	var buf []byte
	for len(stream) > 0 {
		n := min(step, len(stream))
		buf, stream = append(bytes.Clone(buf), stream[:n]...), stream[n:]
		for {
			requests, size, err := p.Parse(buf)
			if err != nil {
				return out.String() + strings.TrimPrefix(err.Error(), "Protocol error: ")
			}
			if size == 0 {
				break
			}
			for _, args := range requests {
				fmt.Fprintf(&out, "%q", args)
			}
			buf = buf[size:]
		}
	}
	return out.String()
}

var streams = map[string]string{
	"*2\r\n$4\r\nECHO\r\n$0\r\n\r\n*1\r\n$3\r\n\r\n\x00\r\n": `["ECHO" ""]["\r\n\x00"]`,
	"*1\r\n$12\r\nhello, world\r\n":                          `["hello, world"]`,
	"PING\r\nset k 'a b'\n":                                  `["PING"]["set" "k" "a b"]`,
	"\r\n*0\r\n*-1\r\n":                                      ``,
	"*1048576\r\n$100\r\n":                                   ``,
	"PING\r\n*1\r\n$-2\r\n":                                  `["PING"]invalid bulk length`,
	"*1\r\n$9223372036854775807\r\n":                         `invalid bulk length`,
	"*1\r\n$101\r\n":                                         `invalid bulk length`,
	"*1\r\n$04\r\nPING\r\n":                                  `invalid bulk length`,
	"*1\r\n$\r\n":                                            `invalid bulk length`,
	"*1048577\r\n":                                           `invalid multibulk length`,
	"*x\r\n":                                                 `invalid multibulk length`,
	"*1\r\n:4\r\nPING\r\n":                                   `expected '$', got ':'`,
	"*1\r\n$3\r\nPING\r\n":                                   `bulk string is longer than its declared length`,
	"get \"k\r\n":                                            `unbalanced quotes in request`,
}

func TestParse(t *testing.T) {
	for stream, want := range streams {
		for step := 1; step <= len(stream); step++ {
			if got := parseAll(Parser{MaxBulk: 100}, []byte(stream), step); got != want {
				t.Errorf("%q in steps of %d gave %s, want %s", stream, step, got, want)
			}
		}
	}
}

// What the parser remembers of a request that was cut short must not outlast that request.
func TestPipelineInStepsOfAnySize(t *testing.T) {
	const requests, parsed = "*1\r\n$4\r\nPING\r\n*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*1\r\n$1\r\na\r\nb\n", `["PING"]["GET" "k"]["a"]["b"]`
	stream, want := strings.Repeat(requests, 20), strings.Repeat(parsed, 20)
	for step := 1; step <= len(stream); step++ {
		if got := parseAll(Parser{MaxBulk: maxShort}, []byte(stream), step); got != want {
			t.Fatalf("steps of %d gave %s", step, got)
		}
	}
}

func TestRequestsOfEveryFormComeTogether(t *testing.T) {
	var w Writer
	for _, length := range []int{0, 99, 100, 999, 1000, 70_000, 1} {
		w.Strings("INCR", strings.Repeat("k", length))
	}
	w.Buf = append(w.Buf, "INCR k\r\n"...)
	p := Parser{MaxBulk: 1 << 20}
	if requests, size, err := p.Parse(w.Buf); len(requests) != 8 || size != len(w.Buf) || err != nil {
		t.Errorf("got %d requests in %d of %d bytes, %v", len(requests), size, len(w.Buf), err)
	}
}

func TestLimits(t *testing.T) {
	long := strings.Repeat("1", MaxLine)
	for _, c := range []struct {
		stream, want    string
		unauthenticated bool
	}{
		{long + "\n", `["` + long + `"]`, false},
		{long + "1", "too big inline request", false},
		{"*" + long, "too big mbulk count string", false},
		{"*1\r\n$" + long, "too big bulk count string", false},
		{"*10\r\n$16384\r\n", "", true},
		{"*11\r\n", "unauthenticated multibulk length", true},
		{"*1\r\n$16385\r\n", "unauthenticated bulk length", true},
	} {
		if got := parseAll(Parser{MaxBulk: 1 << 20, Unauthenticated: c.unauthenticated}, []byte(c.stream), 4000); got != c.want {
			t.Errorf("%.20q gave %.40s, want %.40s", c.stream, got, c.want)
		}
	}
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	request := []byte("*1048576\r\n$1000000000\r\nx")
	allocations := testing.AllocsPerRun(10, func() {
		p := Parser{MaxBulk: 1 << 30}
		if _, size, err := p.Parse(request); size != 0 || err != nil {
			t.Errorf("got size %d and error %v", size, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzParseIgnoresHowInputIsCut(f *testing.F) {
	for stream := range streams {
		f.Add([]byte(stream), uint8(0))
	}
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		p := Parser{MaxBulk: maxShort}
		if whole, cut := parseAll(p, stream, len(stream)), parseAll(p, stream, int(step)+1); whole != cut {
			t.Errorf("whole it gives %s, and cut %s", whole, cut)
		}
		// Below maxShort, only the general parser runs.
		if general := parseAll(Parser{MaxBulk: maxShort - 1}, stream, len(stream)); !strings.HasSuffix(general, "invalid bulk length") {
			if short := parseAll(p, stream, len(stream)); short != general {
				t.Errorf("the general parser gives %s, and the short one %s", general, short)
			}
		}
	})
}

func FuzzParseIntAcceptsOnlyTheCanonicalForm(f *testing.F) {
	for _, text := range []string{"", "-", "0", "-0", "01", "+1", " 1", "1 ", "9223372036854775807", "9223372036854775808",
		"-9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseInt(text, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == text
		if got, ok := ParseInt([]byte(text)); ok != canonical || ok && got != want {
			t.Errorf("ParseInt(%q) = %d, %v", text, got, ok)
		}
	})
}
