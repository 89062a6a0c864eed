//go:build compat

package upgrade

import (
	"bytes"
	"context"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

// runReleased runs the released program until it exits, and returns what it has printed.
func runReleased(t *testing.T, args ...string) (string, error) {
	t.Helper()
	program := seeptest.Released(t)
	ctx, cancel := context.WithTimeout(t.Context(), clustertest.Patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	return string(out), err
}

// wantRefusedUntouched runs the released program on a directory of a newer format.
func wantRefusedUntouched(t *testing.T, dir string, args ...string) {
	t.Helper()
	before := disktest.Read(t, dir)
	if out, err := runReleased(t, args...); err == nil || !strings.Contains(out, "written by a newer version of Seep") {
		t.Errorf("the released seep %q ended with %v, want a refusal of the format:\n%s", args, err, out)
	}
	if !maps.EqualFunc(before, disktest.Read(t, dir), bytes.Equal) {
		t.Errorf("the released seep %q has changed the directory", args)
	}
}

// want sends a command whose words are separated by spaces.
func want(t *testing.T, client *oracle.Client, command, reply string) {
	t.Helper()
	if got := client.Do(strings.Fields(command)...).String(); got != reply {
		t.Errorf("%s: got %s, want %s", command, got, reply)
	}
}
