package cluster_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"seep/cluster"
	"seep/persist/disk/disktest"
	"seep/persist/wal"
	"seep/store"
	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

// wantRefusal starts a node that has to stop by itself, for the given reason.
func wantRefusal(t *testing.T, n *clustertest.Node, reason string) {
	t.Helper()
	before := len(n.Log())
	n.Launch()
	if code := n.Wait(); code == 0 || !strings.Contains(n.Log()[before:], reason) {
		t.Errorf("the node exited with %d, want a failure with %q:\n%s", code, reason, n.Log()[before:])
	}
}

func awaitLog(t *testing.T, n *clustertest.Node, text string) {
	t.Helper()
	clustertest.Await(t, "the log to say "+text, func() bool { return strings.Contains(n.Log(), text) })
}

func TestFoundingWaitsForAllAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, 3, append(brisk, "--requirepass", "secret")...)
	c.Password = "secret"
	early, late := c.Nodes[2], c.Nodes[0]
	early.Start()
	c.Nodes[1].Start()
	converse(t, oracle.Dial(t, early.Addr, 2), "CLUSTER STATUS", "(error) NOAUTH", "AUTH secret", "OK",
		"GET k", "(error) CLUSTERDOWN Hash slot not served", "CLUSTER SLOTS", "(error) CLUSTERDOWN", "CLUSTER INFO", `"cluster_state:fail`)
	right := late.Settings
	for wrong, complaint := range map[[2]string]string{
		{"--requirepass", "other"}: "a different requirepass",
		{"--cluster-groups", "4"}:  "cluster-groups 4",
		{"--cluster-peers", ""}:    "not a Seep with cluster-peers",
	} {
		late.Settings, late.Dir = slices.Concat(right, wrong[:]), t.TempDir()
		late.Start()
		clustertest.Await(t, complaint, func() bool {
			status := early.Status()
			return status.State == cluster.Founding && strings.Contains(status.Waiting, complaint)
		})
		late.Kill()
	}
	late.Settings, late.Dir = right, t.TempDir()
	c.Start()
	expect(t, c.Client(), "OK", "SET", "k", 1)
	if status := early.Status(); status.Version != 1 || status.Format != store.Format {
		t.Errorf("the cluster has roster %d and format %d, want the newest format from the first roster on", status.Version, status.Format)
	}
}

func TestOnlyItsOwnDirectoryGivesANodeItsPlace(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 3, append(brisk, "--cluster-groups", "3")...)
	n, client := c.Nodes[2], c.Client()
	n.Kill()
	own, settings, backup := n.Dir, n.Settings, disktest.Read(t, n.Dir)
	c.Start()
	for _, g := range n.Status().Groups {
		expect(t, client, "OK", "SET", clustertest.Tag(g), "kept")
	}
	n.Stop()
	c.Settle()

	n.Dir = t.TempDir()
	wantRefusal(t, n, "cannot take its former place")

	backup.Write(t, n.Dir)
	wantRefusal(t, n, "its directory is an old copy")

	disktest.Must(t, os.Remove(filepath.Join(n.Dir, wal.HeadName)))
	wantRefusal(t, n, "replace this node")
	disktest.Must(t, os.Remove(filepath.Join(n.Dir, wal.Segments.Name(1))))
	wantRefusal(t, n, "the log is missing")

	// A cluster of its own, at the same address.
	n.Dir, n.Settings = t.TempDir(), slices.Concat(settings, []string{"--cluster-peers", n.Addr})
	n.Start()
	awaitLog(t, c.Nodes[0], "with another data directory")
	if state := c.Nodes[0].Status().State; state == cluster.OK {
		t.Errorf("the cluster is %s with a stranger in the place of a node", state)
	}
	clustertest.Await(t, "the stranger's own cluster", func() bool { return n.Status().State == cluster.OK })
	n.Kill()
	const ignored = "cluster-peers is ignored"
	if strings.Contains(n.Log(), ignored) {
		t.Errorf("a node whose settings match its directory has logged %q", ignored)
	}
	n.Settings = settings
	n.Start()
	awaitLog(t, n, ignored)
	n.Kill()

	n.Dir, n.Settings = own, slices.Concat(settings, []string{"--cluster-groups", "4"})
	wantRefusal(t, n, "founded with cluster-groups 3")

	n.Settings = slices.Concat(settings, []string{"--cluster-announce-ip", "localhost"})
	c.Start()
	clustertest.Await(t, "the others to announce the new address", func() bool {
		return strings.Contains(c.Nodes[0].Client().ClusterNodes(t.Context()).Val(), " localhost:"+port(n))
	})
	for _, g := range n.Status().Groups {
		expect(t, client, "kept", "GET", clustertest.Tag(g))
	}
}

func TestLoneAndClusterDirectoriesDoNotMix(t *testing.T) {
	t.Parallel()
	asMember := func(s *seeptest.Server) []string {
		return []string{"--cluster-peers", s.Addr, "--cluster-port", oracle.FreePort(t)}
	}
	refuses := func(s *seeptest.Server, reason string, args ...string) {
		t.Helper()
		s.Stop()
		before := disktest.Read(t, s.Dir)
		if err := s.TryRestart(args...); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want an error with %q", err, reason)
		}
		if !reflect.DeepEqual(before, disktest.Read(t, s.Dir)) {
			t.Error("the refused start has changed the directory")
		}
	}
	lone := seeptest.Start(t)
	refuses(lone, "holds the data of a lone node", asMember(lone)...)

	member := seeptest.New(t)
	disktest.Must(t, member.TryRestart(asMember(member)...))
	refuses(member, "holds the data of a cluster's node", "--cluster-peers", "", "--appendonly", "no", "--save", "")
}
