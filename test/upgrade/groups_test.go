//go:build compat

package upgrade

import (
	"strings"
	"testing"

	"seep/test/clustertest"
	"seep/test/seeptest"
)

func TestFoundingWithTheReleasedDefaultOfGroups(t *testing.T) {
	c := clustertest.NewWithDefaults(t, 2)
	released, current := c.Nodes[0], c.Nodes[1]
	released.Program = seeptest.Released(t)
	released.Start()
	current.Start()
	clustertest.Await(t, "the advice", func() bool {
		return strings.Contains(current.Status().Waiting, "whose default is 16 groups, so name cluster-groups on every node")
	})
	current.Kill()
	defaults := current.Settings
	current.Settings = append(current.Settings, "--cluster-groups", "16")
	c.Start()

	// Once it is founded, the cluster's number holds without the setting.
	current.Settings = defaults
	restart(c, current, thisBuild)
	restart(c, released, thisBuild)
	if groups := len(released.Status().Groups); groups != 16 {
		t.Errorf("the upgraded node has %d groups, want 16", groups)
	}
}
