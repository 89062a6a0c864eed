package persist_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/persist/wal"
)

// TestUpgradeThroughPowerCuts cuts the power before each step that a server
// takes on a directory of format 1, up to and beyond its first write.
func TestUpgradeThroughPowerCuts(t *testing.T) {
	t.Parallel()
	const (
		fixture     = "testdata/format-1"
		lastSegment = "log-00000002.wal"
		cutsPerStep = 6
	)
	old, r := readFixture(t, fixture), start(t)
	r.Advance(fixtureAge)
	r.Stop()
	old.Write(t, r.Dir)

	var (
		mu   sync.Mutex
		cuts []disktest.Files
	)
	power := disktest.NewPower(t, r.Dir, 1)
	r.DiskHook = func(op disk.Op, name string) error {
		mu.Lock()
		defer mu.Unlock()
		for range cutsPerStep {
			cuts = append(cuts, power.Cut())
		}
		return power.Hook(op, name)
	}
	r.restart()
	r.run("SELECT 9", "SET new 1")
	r.Stop()
	r.DiskHook = nil

	extended := 0
	seen := []disktest.Files{old}
	for _, files := range cuts {
		if alreadySeen(seen, files) {
			continue
		}
		seen = append(seen, files)
		if len(bytes.TrimRight(files[lastSegment], "\x00")) > len(old[lastSegment]) {
			extended++
			// Either stamp has to stop an older build: a salvage does without the head.
			for _, lost := range []string{wal.HeadName, lastSegment} {
				rest := maps.Clone(files)
				delete(rest, lost)
				_, err := wal.Salvage(disktest.Dir(t, rest), 1, func(uint64, []byte) error { return nil })
				if !errors.Is(err, disk.ErrNewer) {
					t.Fatalf("a log with new frames and no %s is read as format 1: %v", lost, err)
				}
			}
		}
		disktest.Must(t, r.startOn(files))
		wantFixture(t, r, fixture)
	}
	if extended == 0 {
		t.Error("no cut has kept a new frame")
	}
}

func alreadySeen(seen []disktest.Files, files disktest.Files) bool {
	return slices.ContainsFunc(seen, func(other disktest.Files) bool { return maps.EqualFunc(files, other, bytes.Equal) })
}

func TestStartRefusedForItsDatabasesChangesNoFile(t *testing.T) {
	t.Parallel()
	old, r := readFixture(t, "testdata/format-1"), start(t)
	r.Advance(fixtureAge)
	contains(t, fmt.Sprint(r.startOn(old, "--databases", "1")), "which databases 1 would hide")
	if !maps.EqualFunc(old, r.files(), bytes.Equal) {
		t.Errorf("the directory has changed, and holds %v", r.names())
	}
}
