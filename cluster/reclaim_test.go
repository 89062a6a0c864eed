package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seep/test/clustertest"
	"seep/test/seeptest"
)

// awaitIdleDisks waits until no file operation has come for longer than a leader of a brisk cluster puts one off.
func awaitIdleDisks(t *testing.T, operations *atomic.Int64) {
	t.Helper()
	clustertest.Await(t, "the disks to be idle", func() bool {
		before := operations.Load()
		time.Sleep(time.Second)
		return operations.Load() == before
	})
}

func TestFollowersFreeWhatFallsDueInAQuietGroup(t *testing.T) {
	t.Parallel()
	const maxMemory = 2 << 20
	for name, command := range map[string]func(key string) []any{
		"expired": func(key string) []any { return []any{"SET", key, 1, "EX", 60} },
		"leaked":  func(key string) []any { return []any{"RATE.TAKE", key, 5, 60, "ALGO", "LEAKY"} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var operations atomic.Int64
			servers := startTrio(t, countFileOperations(&operations), append(brisk, "--maxmemory", fmt.Sprint(maxMemory))...)
			client, keys := servers[0].Client(2), 0
			clustertest.Await(t, "memory to be full", func() bool {
				pipe := client.Pipeline()
				for range 1000 {
					keys++
					pipe.Do(t.Context(), command(fmt.Sprintf("%0200d", keys))...)
				}
				_, err := pipe.Exec(t.Context())
				return err != nil && strings.HasPrefix(err.Error(), "OOM")
			})
			awaitIdleDisks(t, &operations)
			holdsKeys := func(s *seeptest.Server) bool { return s.Node().Held() > maxMemory/2 }
			clustertest.Await(t, "the followers to hold the keys", func() bool { return holdsKeys(servers[1]) && holdsKeys(servers[2]) })

			servers.advance(2 * time.Minute)
			clustertest.Await(t, "every node to free the keys", func() bool { return !slices.ContainsFunc(servers, holdsKeys) })
			awaitIdleDisks(t, &operations)
		})
	}
}
