//go:build compat

package differential

import (
	"fmt"
	"slices"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// Cluster clients and proxies route by COMMAND INFO, so for a command that both servers have, it must
// put the keys in the same places and agree on what writes.
func TestCommandTable(t *testing.T) {
	seep, redis := oracle.Dial(t, seeptest.Start(t).Addr, 2), oracle.Dial(t, oracle.Start(t).Addr, 2)
	shared := 0
	for _, name := range members(seep.Do("COMMAND", "LIST")) {
		want := redis.Do("COMMAND", "INFO", name).Items[0]
		if want.Kind == oracle.Null {
			continue
		}
		shared++
		if got := seep.Do("COMMAND", "INFO", name).Items[0]; routing(got) != routing(want) {
			t.Errorf("%s\n Seep: %s\nRedis: %s", name, routing(got), routing(want))
		}
	}
	if shared == 0 {
		t.Error("the servers have no command in common")
	}
}

func routing(info oracle.Reply) string {
	flags := slices.DeleteFunc(members(info.Items[2]), func(flag string) bool {
		return !slices.Contains([]string{"write", "readonly", "denyoom", "movablekeys", "noscript", "no_auth", "no_multi"}, flag)
	})
	slices.Sort(flags)
	return fmt.Sprintf("arity %v, keys %v, flags %v", info.Items[1], info.Items[3:6], flags)
}
