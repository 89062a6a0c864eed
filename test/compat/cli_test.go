//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seep/test/oracle"
)

func cli(t *testing.T, addr, input string, args ...string) string {
	t.Helper()
	return run(t, input, redisTool(t, "redis-cli", addr, args...)...)
}

func TestCLIShowsWhatItShowsForRedis(t *testing.T) {
	const typed = `ping
set greeting "hello\tworld" ex 1000
get greeting
incr greeting
3 incr visits
mget visits missing
config get maxmemory-policy
multi
incrbyfloat visits 0.5
type visits
exec
select 1
dbsize
nosuch command
`
	password := []string{"--requirepass", "secret"}
	for _, protocol := range []string{"-2", "-3"} {
		args := []string{protocol, "--no-raw", "--no-auth-warning", "-a", "secret"}
		want := cli(t, oracle.Start(t, password...).Addr, typed, args...)
		if !strings.Contains(want, `1) "3.5"`) {
			t.Fatalf("on Redis the session went wrong:\n%s", want)
		}
		if got := cli(t, startSeep(t, password...), typed, args...); got != want {
			t.Errorf("redis-cli %s on Seep:\n%s\non Redis:\n%s", protocol, got, want)
		}
	}
}

func TestCLIPipeAndScan(t *testing.T) {
	const count = 20_000
	var input strings.Builder
	var want []string
	for i := range count {
		key := fmt.Sprint("key:", i)
		input.WriteString(oracle.Encode("SET", key, "value"))
		if strings.HasSuffix(key, "7") {
			want = append(want, key)
		}
	}
	addr := startSeep(t)
	if got := cli(t, addr, input.String(), "--pipe"); !strings.Contains(got, fmt.Sprintf("errors: 0, replies: %d\n", count)) {
		t.Fatalf("--pipe:\n%s", got)
	}

	got := strings.Fields(cli(t, addr, "", "--scan", "--pattern", "*7"))
	slices.Sort(got)
	slices.Sort(want)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("--scan found %d keys, and not the %d that match", len(got), len(want))
	}
}

// redis-cli builds its hints from COMMAND DOCS, and can check them against a file: a line of input,
// and the hint that should follow it.
func TestCLIHints(t *testing.T) {
	hints := filepath.Join(t.TempDir(), "hints")
	const want = `"MCAPTCHA_CACHE.COUNT " "name seconds"
"MCAPTCHA_CACHE.COUNT login " "seconds"
"mcaptcha_cache.add_captcha " "name json"
"GET " "key"
"EXPIRE k 10 " "[NX|XX|GT|LT]"
"DEL " "key [key ...]"
"MSET " "key value [key value ...]"
"CLIENT SETNAME " "connection-name"
`
	if err := os.WriteFile(hints, []byte(want), 0o600); err != nil {
		t.Fatal(err)
	}
	count := strings.Count(want, "\n")
	if got := cli(t, startSeep(t), "", "--test_hint_file", hints); !strings.Contains(got, fmt.Sprintf("SUCCESS: %d/%d", count, count)) {
		t.Error(got)
	}
}
