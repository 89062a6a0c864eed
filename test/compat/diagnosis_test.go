//go:build compat

package compat

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"seep/test/oracle"
)

// startWithKeys returns the address of a server with a string, a hash and a rate limit, and one failed call.
func startWithKeys(t *testing.T) string {
	addr := startSeep(t)
	c := oracle.Dial(t, addr, 2)
	c.Expect("SET greeting hello EX 1000", "OK")
	c.Expect("HSET user name ada role admin", "2")
	c.Expect("RATE.TAKE login 5 1000", "[1, ...")
	c.Expect("LLEN user", "(error) WRONGTYPE...")
	return addr
}

// background starts a program that ends with the test, and returns what it prints.
func background(t *testing.T, command ...string) *bufio.Scanner {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it was killed
	return bufio.NewScanner(output)
}

func nextLines(output *bufio.Scanner, n int) (lines string) {
	for ; n > 0 && output.Scan(); n-- {
		lines += output.Text() + "\n"
	}
	return lines
}

func expectLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(text) {
			t.Errorf("no line matches %s in:\n%s", pattern, text)
		}
	}
}

func TestCLIModesOfDiagnosis(t *testing.T) {
	addr := startWithKeys(t)
	expectLines(t, cli(t, addr, "", "--bigkeys"), `Sampled 3 keys.*`, `Biggest string found "greeting" has 5 bytes`, `Biggest +hash found "user" has 2 fields`)
	expectLines(t, cli(t, addr, "", "--memkeys"), `Biggest +leaky found "login" has [1-9]\d bytes`)
	expectLines(t, cli(t, addr, "", "--latency", "-i", "0.1"), `\d+ \d+ [\d.]+ [1-9]\d*`)
	stat := background(t, redisTool(t, "redis-cli", addr, "--stat", "-i", "0.01")...)
	expectLines(t, nextLines(stat, 4), `3 +[\d.]+[BK] +[1-9] +0 +[1-9]\d* \(\+1\) +[1-9]\d* *`)
}

func TestCLIMonitor(t *testing.T) {
	addr := startSeep(t)
	monitor := background(t, redisTool(t, "redis-cli", addr, "MONITOR")...)
	expectLines(t, nextLines(monitor, 1), "OK")
	oracle.Dial(t, addr, 2).Do("SET", "greeting", "hello\n")
	expectLines(t, nextLines(monitor, 1), `\d{10}\.\d{6} \[0 127\.0\.0\.1:\d+\] "SET" "greeting" "hello\\n"`)
}

func TestRedisExporter(t *testing.T) {
	addr, web := startWithKeys(t), net.JoinHostPort("127.0.0.1", oracle.FreePort(t))
	oracle.Dial(t, addr, 2).Expect("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 2", "OK")
	background(t, oracle.Program(t, "prometheus-redis-exporter"), "-redis.addr", "redis://"+addr, "-web.listen-address", web, "-check-keys", "user")
	expectLines(t, scrape(t, "http://"+web+"/metrics"), strings.Split(`redis_up 1
redis_exporter_last_scrape_error{err=""} 0
redis_db_keys{db="db0"} 3
redis_db_keys_expiring{db="db0"} 1
redis_key_size{db="db0",key="user"} 2
redis_commands_total{cmd="rate.take"} 1
redis_commands_failed_calls_total{cmd="llen"} 1
redis_errors_total{err="WRONGTYPE"} 1
redis_keyspace_hits_total 1
redis_expired_keys_total 0
redis_net_input_bytes_total [1-9]\d*
redis_slowlog_length 2
redis_slowlog_last_id [1-9]\d*`, "\n")...)
}

// scrape returns a page, once its server listens.
func scrape(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var response *http.Response
		if response, err = http.DefaultClient.Do(request); err != nil {
			continue
		}
		page, err := io.ReadAll(response.Body)
		if err := errors.Join(err, response.Body.Close()); err != nil {
			t.Fatal(err)
		}
		return string(page)
	}
	t.Fatal(err)
	return ""
}
