package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seep/test/seeptest"
)

func TestCheck(t *testing.T) {
	s := seeptest.Start(t)
	if err := s.Client(2).Incr(t.Context(), "n").Err(); err != nil {
		t.Fatal(err)
	}
	want := func(fails bool, part string, args ...string) {
		t.Helper()
		var out strings.Builder
		err := run(append([]string{"check"}, args...), &out)
		if text := fmt.Sprint(out.String(), err); (err != nil) != fails || !strings.Contains(text, part) {
			t.Errorf("seep check %v gave %q, want %q in it", args, text, part)
		}
	}
	remove := func(name string) {
		if err := os.Remove(filepath.Join(s.Dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	want(true, "in use by another seep process", s.Dir)
	s.Stop()
	want(false, "is whole", s.Dir)
	want(false, "is whole", "--dir", s.Dir)
	t.Setenv("SEEP_DIR", s.Dir)
	want(false, "is whole")
	want(true, "usage", s.Dir, "more")
	want(true, "holds no snapshot or log", t.TempDir())
	want(true, "no such file", filepath.Join(s.Dir, "none"))

	remove("snapshot-00000002.db")
	want(true, "a server will start there and lose nothing", s.Dir)
	remove("log.head")
	want(true, "--salvage NEW_DIR", s.Dir)
	saved := filepath.Join(t.TempDir(), "new")
	want(false, "holds what is left", s.Dir, "--salvage", saved)
	if err := s.TryRestart("--dir", saved); err != nil {
		t.Fatal(err)
	}
	if n := s.Client(2).Get(t.Context(), "n").Val(); n != "1" {
		t.Errorf("the salvaged n is %q", n)
	}
}
