package disk_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

// tryLock locks a file or directory as another process would, until the file is closed.
func tryLock(t *testing.T, path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	disktest.Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file, syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// Another host on NFS sees only the lock file's lock, and a build of format 1 only the directory's.
func TestEitherLockExcludes(t *testing.T) {
	for name, flags := range map[string]int{disk.LockName: os.O_RDWR, "": os.O_RDONLY} {
		path := t.TempDir()
		dir, err := disk.Make(path)
		disktest.Must(t, err)
		disktest.Must(t, dir.Sync())
		if _, err := tryLock(t, filepath.Join(path, name), flags); err == nil {
			t.Errorf("%q was not locked", name)
		}
		disktest.Must(t, dir.Close())

		_, err = tryLock(t, filepath.Join(path, name), flags)
		disktest.Must(t, err)
		for _, open := range []func(string) (*disk.Dir, error){disk.Make, disk.Open} {
			if _, err := open(path); !errors.Is(err, disk.ErrLocked) {
				t.Errorf("with %q locked, opening gave %v", name, err)
			}
		}
	}
}

func TestHostThatChangesADirectorySecondIsRefused(t *testing.T) {
	dir := disktest.Dir(t, nil)
	disktest.Must(t, os.WriteFile(dir.Path(disk.LockName), nil, 0o600))
	err := dir.Publish("f", func(*disk.File) error { return nil })
	if files := disktest.Read(t, dir.Path("")); !errors.Is(err, disk.ErrLocked) || len(files) != 0 {
		t.Errorf("Publish = %v, and left %q", err, files)
	}
}

func TestLockingChangesNothing(t *testing.T) {
	path := t.TempDir()
	for _, open := range []func(string) (*disk.Dir, error){disk.Make, disk.Open} {
		dir, err := open(path)
		disktest.Must(t, err)
		_, err = dir.List("x-%d")
		disktest.Must(t, errors.Join(err, dir.Close()))
		if entries, err := os.ReadDir(path); err != nil || len(entries) != 0 {
			t.Errorf("the directory holds %v, %v", entries, err)
		}
	}
}
