//go:build torture

package persist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"seep/persist/disk/disktest"
)

// smallDisk runs the test again in namespaces of its own, where it may mount a
// tmpfs. There it returns the mount point, and here "" once that run is over.
func smallDisk(t *testing.T, size string) string {
	const mountPoint = "TORTURE_TMPFS"
	if disk := os.Getenv(mountPoint); disk != "" {
		disktest.Must(t, syscall.Mount("none", disk, "tmpfs", 0, "size="+size))
		return disk
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mountPoint+"="+t.TempDir())
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	disktest.Must(t, err)
	return ""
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
