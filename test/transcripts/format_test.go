package transcripts

import (
	"slices"
	"strings"
	"testing"
)

func TestWildcards(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{`1`, `1`, true},
		{`1`, `"1"`, false},
		{`1`, `11`, false},
		{`"a.c"`, `"abc"`, false},
		{`[<any>, 2]`, `[[1, 3], 2]`, true},
		{`[<any>, 2]`, `[1, 3]`, false},
		{`<-1..10>`, `10`, true},
		{`<-1..10>`, `11`, false},
		{`<-1..10>`, `-2`, false},
		{`<-1..10>`, `"1"`, false},
	} {
		if got := matches(c.pattern, c.text, nil); got != c.want {
			t.Errorf("matches(%s, %s) = %v", c.pattern, c.text, got)
		}
	}
}

func TestQuoting(t *testing.T) {
	got, err := splitArgs(`SET  "a b\xff" '{"c": "\n"}' ""`)
	if want := []string{"SET", "a b\xff", `{"c": "\n"}`, ""}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMalformedTranscriptsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"> PING\nPONG":               "line 1: a case starts",
		"== a\n> PING\n> PING\nPONG": "line 2: the command has no reply",
		"== a\n> GET 'k\nnil":        "line 2: argument 2 is badly quoted",
		"== a\n> GET \"k\nnil":       "line 2: argument 2 is badly quoted",
		"== a\nresp3 nil":            "line 2: resp3 must follow",
		"== a\nadvance soon":         "line 2: time: invalid duration",
		"== a\nprotocol 4":           "line 2: protocol cannot",
		"== a\nseep-only":            "line 2: seep-only cannot",
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v; want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("== a\nsettings --x 'y'\n2> SET k\n  \"v\"\nOK\nresp3 <any>\nrestart after 1s")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
