package migrate

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseSource(t *testing.T) {
	for url, want := range map[string]string{
		"redis://host":                    "tcp host:6379   0 false clear",
		"redis://host/":                   "tcp host:6379   0 false clear",
		"redis://host/0":                  "tcp host:6379   0 true clear",
		"rediss://ada:p%2Fw@[::1]:7000/3": "tcp [::1]:7000 ada p/w 3 true tls",
		"redis://:p@w@host?db=2":          "tcp host:6379  p@w 2 true clear",
		"unix://:pw@/run/r.sock":          "unix /run/r.sock  pw 0 false clear",
		"unix:///run/r.sock?db=4":         "unix /run/r.sock   4 true clear",
	} {
		s, err := ParseSource(url)
		if err != nil {
			t.Fatalf("%s: %v", url, err)
		}
		o, link := s.Options, "clear"
		if o.TLSConfig != nil {
			link = "tls"
		}
		if got := fmt.Sprintln(o.Network, o.Addr, o.Username, o.Password, o.DB, s.OneDatabase, link); got != want+"\n" {
			t.Errorf("%s gives %q, want %q", url, got, want)
		}
	}
}

// In each of these a part of the password would end up in an error, or in the address.
func TestMalformedURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"redis://:4711/x@host", "redis://:4711#x@host", "redis://:4711?x@host", "redis://u:x4711/y@host", "redis://:4711%@host",
		"redis://:4711", "redis://host/x4711", "redis://host?4711=x", "redis://host?db=x4711", "x4711://host", "unix://:4711/x@/r.sock",
	} {
		if s, err := ParseSource(url); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s gives %+v and %v", url, s.Options, err)
		}
	}
}

func FuzzParseSource(f *testing.F) {
	f.Add("a/b?c#d@e%")
	f.Fuzz(func(t *testing.T, text string) {
		const secret = "4711"
		s, err := ParseSource("redis://u:" + secret + text + "@host")
		if err != nil && strings.Contains(err.Error(), secret) || err == nil && s.Options.Addr != "host:6379" {
			t.Errorf("got %+v and %v", s.Options, err)
		}
	})
}
