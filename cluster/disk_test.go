package cluster_test

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/node"
	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
)

func TestNoReplyWithoutASync(t *testing.T) {
	t.Parallel()
	port := oracle.FreePort(t)
	addr := "127.0.0.1:" + port
	settings, _, err := config.Load([]string{
		"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir(),
		"--cluster-peers", addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t),
	}, nil)
	disktest.Must(t, err)
	var broken atomic.Bool
	n, err := node.Start(node.Options{
		Settings: config.NewLive(settings), Clock: clock.System, Logger: slog.New(slog.DiscardHandler),
		DiskHook: func(op disk.Op, _ string) error {
			if op == disk.OpSync && broken.Load() {
				return syscall.EIO
			}
			return nil
		},
	})
	disktest.Must(t, err)
	client := oracle.Dial(t, addr, 2)
	clustertest.Await(t, "a leader", func() bool { return client.Do("SET", "k", "1").String() == "OK" })

	broken.Store(true)
	// The node may find out by a write of its own first.
	if reply := client.Do("INCR", "k").String(); !strings.HasPrefix(reply, "(error) UNCERTAIN") && !strings.HasPrefix(reply, "(error) CLUSTERDOWN") {
		t.Errorf("a write that could not be synced got %s", reply)
	}
	<-n.ShutdownAsked()
	if err := n.Stop(); !errors.Is(err, syscall.EIO) {
		t.Errorf("the node stopped with %v, want the error of its disk", err)
	}
}
