//go:build torture

package linearizable

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var faultCount = flag.Int("faults", 140, "faults in each long run")

func TestLong(t *testing.T) {
	for _, nodes := range []int{3, 5} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			if illegal := torment(t, newCluster(t, nodes), clientPort, faults, *faultCount); illegal != nil {
				t.Errorf("not linearizable: %q", illegal)
			}
		})
	}
}

func TestLongPlainPort(t *testing.T) {
	if illegal := torment(t, newCluster(t, 5), plainPort, faults, *faultCount); illegal != nil {
		t.Errorf("not linearizable: %q", illegal)
	}
}

func TestLongResize(t *testing.T) { resize(t, clientPort, *faultCount/faultsPerResize) }

func TestLongResizePlainPort(t *testing.T) { resize(t, plainPort, *faultCount/faultsPerResize) }

// TestBrokenCommitWait shows that the check can fail: it has to, on a leader
// that replies without waiting for the others.
func TestBrokenCommitWait(t *testing.T) {
	const wait = "func (j *Journal) Wait(p store.Position) error {"
	program := buildWith(t, "../../cluster/replica/journal.go", wait, wait+"\nif j.find(uint64(p) >> recordBits); true { return nil }")
	c := newCluster(t, 3)
	for _, n := range c.Nodes {
		n.Program = program
	}
	if illegal := torment(t, c, clientPort, []fault{isolation}, 8); illegal == nil {
		t.Error("the check passed a cluster that loses acknowledged writes")
	}
}

// TestBrokenReadWait is the same for a leader whose writes wait, and whose reads and denials do not.
func TestBrokenReadWait(t *testing.T) {
	const commit = "position, refusal = s.journal.Commit(tx.now.Now, tx.effects)"
	program := buildWith(t, "../../store/tx.go", commit, commit+"\nif len(tx.effects) == 0 { position = 0 }")
	c := newCluster(t, 3)
	for _, n := range c.Nodes {
		n.Program = program
	}
	if illegal := torment(t, c, clientPort, []fault{isolation}, 16); illegal == nil {
		t.Error("the check passed a cluster whose reads tell of writes that are then lost")
	}
}

// buildWith builds seep as if a passage of one file read otherwise.
func buildWith(t *testing.T, path, passage, replacement string) (program string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(path)
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if !strings.Contains(string(source), passage) {
		t.Fatalf("%s no longer has %q", path, passage)
	}
	dir := t.TempDir()
	program, changed, overlay := filepath.Join(dir, "seep"), filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(changed, []byte(strings.Replace(string(source), passage, replacement, 1)), 0o600))
	encoded, err := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})
	must(err)
	must(os.WriteFile(overlay, encoded, 0o600))
	if out, err := exec.Command("go", "build", "-overlay", overlay, "-o", program, "seep/cmd/seep").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}
