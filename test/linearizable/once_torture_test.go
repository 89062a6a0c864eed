//go:build torture

package linearizable

import "testing"

func TestLongExactlyOnce(t *testing.T) {
	if illegal := spareOneNode(t, "", *faultCount/4); illegal != nil {
		t.Errorf("not linearizable: %q", illegal)
	}
}

// TestBrokenDeduplication shows that the check can fail: it has to, on a leader
// that runs what is sent again without a look at its receipts.
func TestBrokenDeduplication(t *testing.T) {
	program := buildWith(t, "../../commands/proxy/remote.go", "g.recorded, g.forgetful = recorded, !complete", "_, _ = recorded, complete")
	const rounds, faults = 8, 8 // a write has to be committed and not yet answered as its leader fails
	for range rounds {
		if spareOneNode(t, program, faults) != nil {
			return
		}
	}
	t.Error("the check passed a cluster that counts hits twice")
}
