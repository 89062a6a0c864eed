// Package disktest damages data directories and simulates power cuts, for tests.
package disktest

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"seep/persist/disk"
)

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Dir returns a temporary directory that holds files, locked until the test ends.
func Dir(t testing.TB, files Files) *disk.Dir {
	t.Helper()
	dir, err := disk.Make(t.TempDir())
	Must(t, err)
	t.Cleanup(func() { Must(t, dir.Close()) })
	files.Write(t, dir.Path(""))
	return dir
}

// Files is the content of a directory, by name.
type Files map[string][]byte

// Read returns the content of a directory, but for the lock file and the reserve, which hold no data.
func Read(t testing.TB, path string) Files {
	t.Helper()
	entries, err := os.ReadDir(path)
	Must(t, err)
	files := Files{}
	for _, entry := range slices.DeleteFunc(entries, holdsNoData) {
		b, err := os.ReadFile(filepath.Join(path, entry.Name()))
		if !errors.Is(err, fs.ErrNotExist) {
			Must(t, err)
			files[entry.Name()] = b
		}
	}
	return files
}

func holdsNoData(entry fs.DirEntry) bool {
	return entry.Name() == disk.LockName || entry.Name() == disk.ReserveName
}

// Write makes f the whole content of a directory.
func (f Files) Write(t testing.TB, path string) {
	t.Helper()
	entries, err := os.ReadDir(path)
	Must(t, err)
	for _, entry := range entries {
		Must(t, os.Remove(filepath.Join(path, entry.Name())))
	}
	for name, b := range f {
		Must(t, os.WriteFile(filepath.Join(path, name), b, 0o600))
	}
}

// Change describes the damage done to one file.
type Change struct {
	Name string
	What string
}

// Damaged yields copies of f with one file damaged: removed, or, at about
// the given number of places from its last byte back, cut short or with a bit flipped.
func (f Files) Damaged(places int) iter.Seq2[Change, Files] {
	return func(yield func(Change, Files) bool) {
		for _, name := range slices.Sorted(maps.Keys(f)) {
			with := func(what string, content []byte) bool {
				files := maps.Clone(f)
				if files[name] = content; content == nil {
					delete(files, name)
				}
				return yield(Change{name, what}, files)
			}
			if !with("removed", nil) {
				return
			}
			for at := len(f[name]) - 1; at >= 0; at -= max(len(f[name])/places, 1) {
				flipped := slices.Clone(f[name])
				flipped[at] ^= 1 << (at % 8)
				if !with(fmt.Sprint("cut at ", at), f[name][:at]) || !with(fmt.Sprint("flipped at ", at), flipped) {
					return
				}
			}
		}
	}
}
