package oracle

import (
	"bufio"
	"strings"
	"testing"
)

var renderings = map[string]string{
	"+OK\r\n":                   `OK`,
	"+1\r\n":                    `(status) "1"`,
	"+nil\r\n":                  `(status) "nil"`,
	"-ERR no\r\n":               `(error) ERR no`,
	"-ERR no \r\n":              `(error) "ERR no "`,
	":-1\r\n":                   `-1`,
	"$1\r\n1\r\n":               `"1"`,
	"$3\r\n\r\n\xff\r\n":        `"\r\n\xff"`,
	"$-1\r\n":                   `nil`,
	"_\r\n":                     `nil`,
	"*-1\r\n":                   `(nil array)`,
	"*0\r\n":                    `[]`,
	"*2\r\n:1\r\n*1\r\n+a\r\n":  `[1, [a]]`,
	"%1\r\n$1\r\nf\r\n,1.5\r\n": `{"f": (double) 1.5}`,
	"~1\r\n#t\r\n":              `(set) [(bool) t]`,
	">1\r\n(12\r\n":             `(push) [(big) 12]`,
	"=5\r\ntxt:a\r\n":           `(verbatim) "txt:a"`,
}

func parse(wire string) (Reply, error) {
	return readReply(bufio.NewReader(strings.NewReader(wire)))
}

func TestRendering(t *testing.T) {
	for wire, want := range renderings {
		if reply, err := parse(wire); err != nil || reply.String() != want {
			t.Errorf("%q gives %v, %v; want %s", wire, reply, err, want)
		}
	}
}

func TestSloppyFramesAreRefused(t *testing.T) {
	for _, wire := range []string{"", "\r\n", "+OK\n", "?\r\n", "$1\r\nab\r\n", "$-2\r\n", "*2\r\n:1\r\n", "%1\r\n:1\r\n"} {
		if reply, err := parse(wire); err == nil {
			t.Errorf("%q gives %v; want an error", wire, reply)
		}
	}
}

func TestSorted(t *testing.T) {
	for wire, want := range map[string]string{
		"*3\r\n+b\r\n*2\r\n:2\r\n:1\r\n+a\r\n": `[[2, 1], a, b]`,
		"%2\r\n+b\r\n:1\r\n+a\r\n:2\r\n":       `{a: 2, b: 1}`,
	} {
		if reply, err := parse(wire); err != nil || reply.Sorted().String() != want {
			t.Errorf("%q gives %v, %v; want %s", wire, reply.Sorted(), err, want)
		}
	}
}

func FuzzReadReply(f *testing.F) {
	for wire := range renderings {
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire string) {
		if reply, err := parse(wire); err == nil && strings.Contains(reply.Sorted().String(), "\n") {
			t.Errorf("%q takes more than one line: %v", wire, reply)
		}
	})
}
