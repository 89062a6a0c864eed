package main

import (
	"slices"
	"strings"
	"testing"

	"seep/test/clustertest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

var smallCluster = []string{"--cluster-groups", "4", "--cluster-election-timeout", "300", "--requirepass", "x"}

func startSmallCluster(t *testing.T, founders int, settings ...string) *clustertest.Cluster {
	c := clustertest.New(t, founders, slices.Concat(smallCluster, settings)...)
	c.Password = "x"
	c.Start()
	return c
}

// runCluster returns what a subcommand of seep cluster prints, and then its error.
func runCluster(args ...string) string {
	var out strings.Builder
	if err := run(slices.Concat([]string{"cluster"}, args, smallCluster), &out); err != nil {
		out.WriteString("seep: " + err.Error())
	}
	return out.String()
}

func wantOutput(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("the output lacks %q:\n%s", part, got)
		}
	}
}

// awaitOutput repeats a subcommand for as long as an election gets in its way.
func awaitOutput(t *testing.T, part string, args ...string) (got string) {
	t.Helper()
	clustertest.Await(t, part, func() bool {
		if got = runCluster(args...); !strings.Contains(got, part) {
			t.Log(got)
		}
		return strings.Contains(got, part)
	})
	return got
}

func TestRemove(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 3)
	a, b, dead := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	dead.Kill()
	c.Settle()
	wantOutput(t, runCluster("remove"), "usage")
	wantOutput(t, runCluster("remove", dead.Addr), "name another with --via")
	wantOutput(t, runCluster("remove", "localhost:1", "--via", a.Addr), "no member has the address", b.Addr)
	awaitOutput(t, "would be left without a majority, as "+dead.Addr+" is down", "remove", b.Addr)

	c.Join(b).Start()
	clustertest.Await(t, "four nodes", func() bool { return len(a.Status().Nodes) == 4 })
	const done = "is removed, and every group has its replicas"
	if got := awaitOutput(t, done, "remove", dead.Addr, "--via", a.Addr); strings.Contains(got, "warning") {
		t.Errorf("three nodes are left, and the output is:\n%s", got)
	}
	c.Forget(dead)
	c.Settle()

	wantOutput(t, awaitOutput(t, done, "remove", a.Addr), "each group has 2 of the 3 replicas")
	if code := a.Wait(); code != 0 {
		t.Errorf("the node that was removed exited with %d", code)
	}
	c.Forget(a)
	c.Settle()
	c.Nodes[1].Kill()
	awaitOutput(t, "not in touch with a majority", "remove", c.Nodes[1].Addr, "--via", b.Addr)
}
