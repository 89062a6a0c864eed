package main

import (
	"fmt"
	"reflect"
	"testing"

	"seep/cluster"
	"seep/persist/disk/disktest"
	"seep/test/clustertest"
	"seep/test/oracle"
)

// setAll gives a key in each group a value.
func setAll(t *testing.T, c *clustertest.Cluster, groups []cluster.GroupStatus, name, value string) {
	client := c.Client()
	for _, g := range groups {
		clustertest.Await(t, "a write", func() bool { return client.Set(t.Context(), clustertest.Tag(g)+name, value, 0).Err() == nil })
	}
}

// getAll returns the values of those keys, in one string.
func getAll(t *testing.T, c *clustertest.Cluster, groups []cluster.GroupStatus, name string) (values string) {
	client := c.Client()
	for _, g := range groups {
		clustertest.Await(t, "a read", func() bool {
			value, err := client.MGet(t.Context(), clustertest.Tag(g)+name).Result()
			if err == nil {
				values += fmt.Sprint(value[0])
			}
			return err == nil
		})
	}
	return values
}

// recoverInto runs a recovery for the one node of a new cluster, which it does not start.
func recoverInto(t *testing.T, args []string, settings ...string) (c *clustertest.Cluster, output string) {
	c = clustertest.New(t, 1, append(settings, smallCluster...)...)
	c.Password = "x"
	n := c.Nodes[0]
	args = append(append([]string{"recover"}, args...), "--dir", n.Dir, "--cluster-peers", n.Addr,
		"--cluster-port", oracle.FreePort(t)) // the node will have another, which those that join at once have to learn
	return c, runCluster(append(args, settings...)...)
}

func TestBackupAndRecovery(t *testing.T) {
	t.Parallel()
	c := startSmallCluster(t, 2)
	groups := c.Nodes[0].Status().Groups
	setAll(t, c, groups, "early", "a")
	// The third node's groups are a snapshot, and a log with changes of members.
	survivor := c.Join(c.Nodes[0])
	c.Start()
	survivor.Stop()
	backup := t.TempDir()
	disktest.Read(t, survivor.Dir).Write(t, backup)
	c.Start()
	// With one node down, the survivor has every write that is acknowledged.
	c.Nodes[0].Kill()
	setAll(t, c, groups, "late", "b")
	c.Nodes[1].Kill()
	_, output := recoverInto(t, []string{survivor.Dir})
	wantOutput(t, output, "in use by another seep process")
	survivor.Kill()

	restored, _ := recoverInto(t, []string{backup})
	restored.Start()
	if got := getAll(t, restored, groups, "early") + getAll(t, restored, groups, "late"); got != "aaaa<nil><nil><nil><nil>" {
		t.Errorf("the backup has %s", got)
	}
	restored.Nodes[0].Kill()
	_, output = recoverInto(t, []string{backup, restored.Nodes[0].Dir})
	wantOutput(t, output, "different clusters")
	for _, used := range []string{restored.Nodes[0].Dir, backup} {
		wantOutput(t, runCluster("recover", backup, "--dir", used, "--cluster-peers", survivor.Addr), "holds data already")
	}

	before := disktest.Read(t, survivor.Dir)
	recovered, output := recoverInto(t, []string{backup, survivor.Dir})
	wantOutput(t, output, "group 3, slots 12288-16383: from "+survivor.Dir, "holds a new cluster of one node")
	if !reflect.DeepEqual(before, disktest.Read(t, survivor.Dir)) {
		t.Error("the recovery has changed the old directory")
	}
	founder := recovered.Nodes[0]
	recovered.Join(founder)
	recovered.Join(founder)
	recovered.Start()
	founder.Kill()
	if got := getAll(t, recovered, groups, "early") + getAll(t, recovered, groups, "late"); got != "aaaabbbb" {
		t.Errorf("the recovered cluster has %s", got)
	}
}

func TestRecoveryWithGroupsMissing(t *testing.T) {
	t.Parallel()
	unreplicated := []string{"--cluster-replicas", "1"}
	c := startSmallCluster(t, 2, unreplicated...)
	groups := c.Nodes[0].Status().Groups
	setAll(t, c, groups, "k", "a")
	survivor := c.Leader(clustertest.Tag(groups[0]))
	survivor.Kill()
	refused, output := recoverInto(t, []string{survivor.Dir}, unreplicated...)
	wantOutput(t, output, "group 2, slots 8192-12287: MISSING", "nothing was written")
	if files := disktest.Read(t, refused.Nodes[0].Dir); len(files) > 0 {
		t.Errorf("the refusal has left %d files", len(files))
	}
	recovered, _ := recoverInto(t, []string{survivor.Dir, allowMissingFlag}, unreplicated...)
	recovered.Start()
	if got := getAll(t, recovered, groups, "k"); got != "aa<nil><nil>" {
		t.Errorf("the recovered cluster has %s", got)
	}
}

func TestRecoveryTakesTheClustersGroups(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 1, "--cluster-groups", "2")
	groups := c.Nodes[0].Status().Groups
	setAll(t, c, groups, "k", "a")
	c.Nodes[0].Kill()

	recovered := clustertest.NewWithDefaults(t, 1)
	n := recovered.Nodes[0]
	line := fmt.Sprintf("cluster recover %s --dir %s --cluster-peers %s", c.Nodes[0].Dir, n.Dir, n.Addr)
	if status, stdout, stderr := seep(t, line); status != 0 {
		t.Fatalf("the recovery exited with %d:\n%s%s", status, stdout, stderr)
	}
	recovered.Start()
	oracle.Dial(t, n.Addr, 2).Expect("CONFIG GET cluster-groups", `["cluster-groups", "2"]`)
	if got := getAll(t, recovered, groups, "k"); got != "aa" {
		t.Errorf("the recovered cluster has %s", got)
	}
}
