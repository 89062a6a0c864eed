package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

func TestMakeIsPrivateAndExclusive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a", "data")
	dir, err := disk.Make(path)
	disktest.Must(t, err)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("Stat = %v, %v; want mode 0700", info, err)
	}
	if _, err := disk.Make(path); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("a second Make = %v, want ErrLocked", err)
	}
	disktest.Must(t, dir.Close())
	dir, err = disk.Open(path)
	disktest.Must(t, err)
	disktest.Must(t, dir.Close())
}

func TestListIgnoresOtherFiles(t *testing.T) {
	dir := disktest.Dir(t, disktest.Files{"x-02.y": nil, "x-100.y": nil, "x-11.y": nil, "x-3.y": nil, "x-04.y.bak": nil, "dump.rdb": nil})
	if got, err := dir.List("x-%02d.y"); err != nil || !slices.Equal(got, []uint64{2, 11, 100}) {
		t.Errorf("List = %v, %v", got, err)
	}
}

func TestFailedPublishKeepsTheOldFile(t *testing.T) {
	dir := disktest.Dir(t, disktest.Files{"f": []byte("old")})
	failure := errors.New("failure")
	err := dir.Publish("f", func(f *disk.File) error { return errors.Join(f.Put([]byte("new"), 0), failure) })
	if files := disktest.Read(t, dir.Path("")); !errors.Is(err, failure) || len(files) != 1 || string(files["f"]) != "old" {
		t.Errorf("Publish = %v, and left %q", err, files)
	}
}
