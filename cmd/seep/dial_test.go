package main

import (
	"strings"
	"testing"
)

func TestLocalHostNeedsNoResolver(t *testing.T) {
	for bind, want := range map[string]string{"": "127.0.0.1", "* -::*": "127.0.0.1", "-::*": "::1", "-127.0.0.2 *": "127.0.0.2"} {
		if got := localHost(strings.Fields(bind)); got != want {
			t.Errorf("bind %q gives %s, want %s", bind, got, want)
		}
	}
}
