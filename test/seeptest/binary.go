package seeptest

import (
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// Binary returns the path of the seep program. It lies in Go's build cache,
// so all test packages share one build.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	if err != nil {
		t.Fatalf("build seep: %v\n%s", err, path)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "tool", "-n", "seep").CombinedOutput()
	return strings.TrimSpace(string(out)), err
})
