//go:build torture

package persist_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"seep/persist/disk/disktest"
)

// smallDisk runs the test again in namespaces of its own, where it may mount a
// tmpfs. There it returns the mount point, and here "" once that run is over.
func smallDisk(t *testing.T, size string) string {
	if !disktest.InNamespaces(t) {
		return ""
	}
	return disktest.Tmpfs(t, size)
}

func TestRealFullDisk(t *testing.T) {
	disk := smallDisk(t, "8m")
	if disk == "" {
		return
	}
	r := start(t)
	r.Dir = filepath.Join(disk, "data")
	r.restart("--dir", r.Dir)

	// Ten times the disk's size in writes fits, because snapshots trim the log.
	write, accepted := "SET padding "+strings.Repeat("x", 4000), 0
	attempt := func() bool {
		r.run("MULTI", write, "INCR accepted")
		reply := r.do("EXEC")
		if strings.HasPrefix(reply, "(error) MISCONF the log has no room") {
			return false
		}
		accepted++
		contains(t, reply, "[OK, "+strconv.Itoa(accepted)+"]")
		return true
	}
	for range 20_000 {
		eventually(t, "a write is accepted", attempt)
	}

	// Another program takes all the space that comes free.
	other, err := os.Create(filepath.Join(disk, "other"))
	disktest.Must(t, err)
	for refusals := 0; refusals < 100; {
		for err = nil; err == nil; {
			_, err = other.Write(make([]byte, 4096))
		}
		if !attempt() {
			refusals++
		}
	}
	r.want("GET accepted", strconv.Quote(strconv.Itoa(accepted)))
	r.restart()
	r.want("GET accepted", strconv.Quote(strconv.Itoa(accepted)))

	disktest.Must(t, other.Truncate(0))
	disktest.Must(t, other.Close())
	eventually(t, "writes resume", attempt)
	r.restart()
	r.want("GET accepted", strconv.Quote(strconv.Itoa(accepted)))
}
