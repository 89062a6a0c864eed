package cluster_test

import (
	"log/slog"
	"sync"
	"testing"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/node"
	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
)

func TestPersistenceStatusTellsOfAFrozenDisk(t *testing.T) {
	t.Parallel()
	port := oracle.FreePort(t)
	addr := "127.0.0.1:" + port
	settings, _, err := config.Load([]string{
		"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(),
		"--cluster-peers", addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t),
	}, nil)
	disktest.Must(t, err)
	var frozen sync.RWMutex
	n, err := node.Start(node.Options{
		Settings: config.NewLive(settings), Clock: clock.System, Logger: slog.New(slog.DiscardHandler),
		DiskHook: func(disk.Op, string) error {
			frozen.RLock()
			defer frozen.RUnlock()
			return nil
		},
	})
	disktest.Must(t, err)
	client, persistence := oracle.Dial(t, addr, 2), n.Cluster.Persistence()
	clustertest.Await(t, "a leader", func() bool { return client.Do("SET", "k", "1").String() == "OK" })

	frozen.Lock()
	clustertest.Await(t, "the stall to show", func() bool { return persistence.Status().Stalled >= disk.StallThreshold })
	if status := persistence.Status(); status.LogSize == 0 {
		t.Errorf("the rest of the status is lost: %+v", status)
	}
	frozen.Unlock()
	clustertest.Await(t, "the stall to end", func() bool { return persistence.Status().Stalled == 0 })
	disktest.Must(t, n.Stop())
}
