package persist_test

import (
	"os"
	"path/filepath"
	"testing"

	"seep/persist/disk/disktest"
)

func (r *rig) remove(pattern string) {
	r.t.Helper()
	paths, err := filepath.Glob(filepath.Join(r.Dir, pattern))
	disktest.Must(r.t, err)
	for _, path := range paths {
		disktest.Must(r.t, os.RemoveAll(path))
	}
}

func TestFilesRemovedUnderTheServerAreReplaced(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{"*.wal", "log.head", "*.db", "*"} {
		t.Run(pattern, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			r.run("INCR n", "SAVE", "INCR n", "SAVE", "INCR n")
			r.remove(pattern)
			r.await("INFO persistence", `rdb_saves:3\r`)
			r.await("INFO persistence", "rdb_bgsave_in_progress:0")
			r.want("INCR n", "4")
			r.crash()
			r.want("GET n", `"4"`)

			r.run("SAVE")
			r.remove(pattern)
			r.restart()
			r.want("GET n", `"4"`)
		})
	}
}

func TestDirectoryReplacedUnderTheServerIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("INCR n")
	moved := filepath.Join(t.TempDir(), "moved")
	disktest.Must(t, os.Rename(r.Dir, moved))
	disktest.Must(t, os.Mkdir(r.Dir, 0o700))
	r.await("INFO persistence", "aof_last_write_error:the file was removed or replaced")
	r.wantPart("INCR n", "MISCONF")
	r.want("SAVE", "(error) ERR the snapshot failed: the data directory was removed or replaced")

	disktest.Must(t, os.Remove(r.Dir)) // which shows that it is empty
	disktest.Must(t, os.Rename(moved, r.Dir))
	r.await("INCR n", "2")
	r.await("INFO persistence", "rdb_bgsave_in_progress:0")
	r.crash()
	r.want("GET n", `"2"`)
}
