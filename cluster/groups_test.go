package cluster_test

import (
	"slices"
	"testing"

	"seep/test/clustertest"
	"seep/test/oracle"
)

// unnamed takes back any cluster-groups among the flags before it.
var unnamed = []string{"--cluster-groups", "0"}

func TestThreeNodesAreOneRedisByDefault(t *testing.T) {
	t.Parallel()
	c := clustertest.NewWithDefaults(t, 3, calm...)
	c.Start()
	for _, n := range c.Nodes {
		converse(t, oracle.Dial(t, n.Plain, 2), "CONFIG GET cluster-groups", `["cluster-groups", "1"]`, "FLUSHALL", "OK",
			"EVAL return_redis.call('incr',KEYS[1])+redis.call('incr',KEYS[2]) 2 {key:a}:n {team:b}:n", "2",
			"EVAL return_redis.call('incr',KEYS[1]..':built') 1 a", "1",
			"MULTI", "OK", "MSET a 1 b 2", "QUEUED", "EXPIRE a 9", "QUEUED", "EXPIRE b 9", "QUEUED", "EXEC", "[OK, 1, 1]")
	}
}

func TestRestartAndJoinTakeTheClustersGroups(t *testing.T) {
	t.Parallel()
	for groups, crossing := range map[string]string{"1": "OK", "4": "(error) CROSSSLOT"} {
		t.Run(groups, func(t *testing.T) {
			t.Parallel()
			c := clustertest.Start(t, 1, append(brisk, "--cluster-groups", groups)...)
			founder := c.Nodes[0]
			founder.Stop()
			founder.Settings = slices.Concat(founder.Settings, unnamed)

			// The new node has a client before it can hear the number.
			joiner := c.Join(founder)
			joiner.Settings = slices.Concat(joiner.Settings, unnamed)
			joiner.Start()
			early := oracle.Dial(t, joiner.Plain, 2)
			converse(t, early, "GET a", "(error) CLUSTERDOWN")

			c.Start()
			for _, n := range c.Nodes {
				converse(t, oracle.Dial(t, n.Plain, 2), "CONFIG GET cluster-groups", `["cluster-groups", "`+groups+`"]`,
					"EVAL return_redis.call('mset','a',1,'b',2) 2 a b", crossing)
			}
			if groups == "1" {
				early.ExpectNext("(closed)")
			} else {
				converse(t, early, "EVAL return_1 2 a b", crossing, "SET a 1", "OK", "SET b 1", "OK")
			}
		})
	}
}
