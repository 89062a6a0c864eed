//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"seep/test/oracle"
)

func TestLibrariesDecideAsOnRedis(t *testing.T) {
	golang := []string{tools + "bin/golang-driver"}
	node := []string{oracle.Program(t, "node"), "node/driver.js"}
	python := []string{tools + "venv/bin/python", "python/driver.py"}

	// Equal outputs prove nothing if the scenario did nothing, so it must also get to its last line.
	const exactlyTheLimit = "racing: 50\n"
	for _, c := range []struct {
		driver           []string
		scenario, ending string
	}{
		{golang, "redis_rate", exactlyTheLimit},
		{golang, "ulule", exactlyTheLimit},
		{golang, "rueidis", "after FLUSHALL: nil nil nil\n"},
		{node, "flexible-ioredis", exactlyTheLimit},
		{node, "flexible-node-redis", exactlyTheLimit},
		{node, "express", exactlyTheLimit},
		{python, "fixed-window", exactlyTheLimit},
		{python, "moving-window", exactlyTheLimit},
		{python, "sliding-window-counter", exactlyTheLimit},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			t.Parallel()
			drive := func(addr string) string {
				return run(t, "", slices.Concat(c.driver, []string{addr, c.scenario})...)
			}
			want := drive(oracle.Start(t).Addr)
			if !strings.HasSuffix(want, c.ending) {
				t.Fatalf("on Redis the scenario does not end in %q:\n%s", c.ending, want)
			}
			if got := drive(startSeep(t)); got != want {
				t.Errorf("on Seep:\n%s\non Redis:\n%s", got, want)
			}
		})
	}
}
