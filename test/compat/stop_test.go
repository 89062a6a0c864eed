//go:build compat

package compat

import (
	"strings"
	"sync"
	"syscall"
	"testing"

	"seep/test/clustertest"
)

func TestClusterClientsDoNotSeeAStop(t *testing.T) {
	c := clustertest.NewWithDefaults(t, 3)
	c.Start()
	leader := c.Leader("k")
	clients := startClusterClients(t, c, leader)

	leader.Signal(syscall.SIGTERM)
	var calling sync.WaitGroup
	for _, client := range clients {
		calling.Go(func() {
			var failed []string
			for leader.Running() && len(failed) == 0 {
				failed = client.failures()
			}
			if len(failed) > 0 {
				t.Errorf("%s failed during the stop: %s", client.name, strings.Join(failed, "; "))
			}
		})
	}
	code := leader.Wait()
	calling.Wait()
	if code != 0 {
		t.Errorf("the node exited with %d", code)
	}
	for _, client := range clients {
		client.expectNoFailures(t, "the stop")
	}
}
