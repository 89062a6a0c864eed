//go:build compat

package upgrade

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestLoneNode(t *testing.T) {
	t.Parallel()
	n := clustertest.New(t, 0).Add()
	start := func(program string) *oracle.Client {
		n.Program = program
		n.Start()
		clustertest.Await(t, "the data to load", func() bool { return n.Client().DBSize(t.Context()).Err() == nil })
		return oracle.Dial(t, n.Addr, 2)
	}
	n.Settings = []string{"--cluster-plain-port", "0"}
	wantRefused := func() {
		t.Helper()
		wantRefusedUntouched(t, n.Dir, n.Args()...)
		wantRefusedUntouched(t, n.Dir, append(n.Args(), "--appendonly", "no", "--save", "")...)
		wantRefusedUntouched(t, n.Dir, "check", n.Dir)
		wantRefusedUntouched(t, n.Dir, "check", n.Dir, "--salvage", t.TempDir())
	}

	client := start(seeptest.Released(t))
	want(t, client, "INCRBY saved 7", "7")
	want(t, client, "SAVE", "OK")
	want(t, client, "MCAPTCHA_CACHE.COUNT logged 5000", "OK")
	n.Kill()

	// The start alone upgrades the directory, and a snapshot of format 1 is still in it.
	client = start("")
	want(t, client, "GET saved", `"7"`)
	want(t, client, "MCAPTCHA_CACHE.GET logged", "1")
	n.Kill()
	wantRefused()

	client = start("")
	want(t, client, "INCR saved", "8")
	want(t, client, "SAVE", "OK")
	n.Stop()
	wantRefused()

	files := disktest.Read(t, n.Dir)
	newest := slices.Max(slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return filepath.Ext(name) != ".db" }))
	disktest.Files{newest: files[newest]}.Write(t, n.Dir)
	wantRefused()
	client = start("")
	want(t, client, "GET saved", `"8"`)
	want(t, client, "MCAPTCHA_CACHE.GET logged", "1")
}
