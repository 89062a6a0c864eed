package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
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

func TestCheckOfAClusterNode(t *testing.T) {
	t.Parallel()
	s := seeptest.New(t)
	disktest.Files{"dump.rdb": []byte("REDIS0013")}.Write(t, s.Dir)
	must(t, s.TryRestart("--cluster-peers", s.Addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t)))
	if !strings.Contains(s.Log(), "seep import unix://") {
		t.Errorf("the log does not say what to do with dump.rdb:\n%s", s.Log())
	}
	clustertest.Await(t, "a write", func() bool { return s.Client(2).Incr(t.Context(), "n").Err() == nil })
	must(t, s.Client(2).Save(t.Context()).Err())
	check := func(args ...string) string {
		var out strings.Builder
		err := run(append([]string{"check"}, args...), &out)
		return fmt.Sprint(out.String(), err)
	}
	wantOutput(t, check(s.Dir), "in use by another seep process")
	s.Stop()

	whole := disktest.Read(t, s.Dir)
	wantOutput(t, check(s.Dir), "of group 0", "is whole\n<nil>")
	wantOutput(t, check(s.Dir, "--salvage", t.TempDir()), "seep cluster recover")
	if !reflect.DeepEqual(whole, disktest.Read(t, s.Dir)) {
		t.Error("the check has changed the directory")
	}
	for name, content := range whole {
		if !strings.HasPrefix(name, "group-") && !strings.HasSuffix(name, ".wal") {
			continue
		}
		flipped, missing := maps.Clone(whole), maps.Clone(whole)
		flipped[name] = slices.Clone(content)
		flipped[name][disk.StampSize+10] ^= 1
		delete(missing, name)
		for _, files := range []disktest.Files{flipped, missing} {
			dir := t.TempDir()
			files.Write(t, dir)
			wantOutput(t, check(dir), "damaged  ", name, "replace this node")
		}
	}
}
