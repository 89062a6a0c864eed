//go:build compat

package compat

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"seep/test/oracle"
)

var finishedTest = regexp.MustCompile(`([^\r\n]+): [\d.]+ requests per second`)

// bareBenchmark runs redis-benchmark's default tests, and returns those that finished and the output.
func bareBenchmark(t *testing.T, addr string) (finished []string, output string) {
	command := redisTool(t, "redis-benchmark", addr, "-q", "-n", "1000")
	// It exits with a failure at the first error reply, which the caller judges by the output.
	raw, _ := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	for _, match := range finishedTest.FindAllSubmatch(raw, -1) {
		finished = append(finished, string(match[1]))
	}
	return finished, string(raw)
}

func TestBenchmarkRunsEveryTestButXADD(t *testing.T) {
	all, output := bareBenchmark(t, oracle.Start(t).Addr)
	if len(all) < 2 || all[len(all)-1] != "XADD" {
		t.Fatalf("on Redis the last test is not XADD:\n%s", output)
	}
	finished, output := bareBenchmark(t, startSeep(t))
	if !slices.Equal(finished, all[:len(all)-1]) || !strings.Contains(output, "unknown command 'XADD'") || strings.Contains(output, "WARNING") {
		t.Errorf("want %q and then XADD refused, with no warning; got:\n%s", all[:len(all)-1], output)
	}
}
