package disktest

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// InNamespaces runs the test again in namespaces of its own, where it may call
// [Tmpfs]. There it reports true, and here false once that run is over.
func InNamespaces(t *testing.T) bool {
	const inside = "DISKTEST_IN_NAMESPACES"
	if os.Getenv(inside) != "" {
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inside+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	Must(t, err)
	return false
}

// Tmpfs mounts a new file system of a size such as "64m" until the test ends, and returns where.
func Tmpfs(t *testing.T, size string) string {
	path := t.TempDir()
	Must(t, syscall.Mount("none", path, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { Must(t, syscall.Unmount(path, syscall.MNT_DETACH)) })
	return path
}
