package server_test

import (
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"seep/test/oracle"
	"seep/test/seeptest"
)

func (p *pki) flags() []string {
	return []string{"--tls-cert-file", p.certFile, "--tls-key-file", p.keyFile, "--tls-ca-cert-file", p.caFile}
}

func (p *pki) configSet() string {
	return "CONFIG SET " + strings.ReplaceAll(strings.Join(p.flags(), " "), "--", "")
}

// overwrite puts the files of p in the places of another's.
func (p *pki) overwrite(t *testing.T, old *pki) {
	t.Helper()
	for from, to := range map[string]string{p.certFile: old.certFile, p.keyFile: old.keyFile, p.caFile: old.caFile} {
		text, err := os.ReadFile(from)
		must(t, err)
		must(t, os.WriteFile(to, text, 0o600))
	}
}

func awaitText(t *testing.T, path, want string) {
	t.Helper()
	eventually(t, path+" has "+want, func() bool {
		text, _ := os.ReadFile(path) // it may not exist yet
		return strings.Contains(string(text), want)
	})
}

func TestConfigSetReloadsEveryPort(t *testing.T) {
	t.Parallel()
	first, second, third := newPKI(t), newPKI(t), newPKI(t)
	tlsPort, httpPort := oracle.FreePort(t), oracle.FreePort(t)
	s, plain := startAlone(t, append(first.flags(), "--tls-port", tlsPort, "--http-port", httpPort)...)
	get := func(c *tls.Config, path string) bool {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: c, DisableKeepAlives: true}}
		response, err := client.Get("https://127.0.0.1:" + httpPort + path)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	expect := func(c *tls.Config, want bool) {
		t.Helper()
		got := []bool{
			served(tls.Client(dial(t, "tcp", "127.0.0.1:"+tlsPort), c)),
			served(tls.Client(dial(t, "tcp", plain), c)),
			get(c, "/metrics"),
		}
		if slices.Contains(got, !want) {
			t.Errorf("the TLS, plain and HTTP ports serve %v, want %v", got, want)
		}
	}
	// This client accepts any server, and would resume its sessions.
	old := first.config(issue(t, first.authority))
	old.InsecureSkipVerify, old.ClientSessionCache = true, tls.NewLRUClientSessionCache(0)
	expect(old, true)
	admin := oracle.Over(t, first.dial(t, plain, issue(t, first.authority)))

	second.overwrite(t, first)
	admin.Expect("CONFIG SET tls-cert-file "+first.certFile, "OK")
	expect(old, false)
	expect(second.config(issue(t, second.authority)), true)

	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	for _, bad := range [][2]string{{"tls-cert-file", third.certFile}, {"tls-key-file", pipe}, {"tls-ca-cert-file", third.keyFile}, {"tls-ca-cert-file", `""`}} {
		admin.Expect("CONFIG SET maxclients 99 "+bad[0]+" "+bad[1],
			"(error) ERR CONFIG SET failed (possibly related to argument '"+bad[0]+"') - Unable to update TLS configuration. Check server logs.")
	}
	expectLog(t, s, "private key does not match")
	admin.Expect("CONFIG GET maxclients", `["maxclients", "20000"]`)
	expect(second.config(issue(t, second.authority)), true)

	admin.Expect(third.configSet(), "OK")
	expect(third.config(issue(t, third.authority)), true)
	if anonymous := third.config(nil); !get(anonymous, "/healthz") || get(anonymous, "/metrics") {
		t.Error("a client without a certificate should get the probes, and nothing else")
	}
}

// A node that starts with certificates of a new authority gets in only if the
// other one shows and trusts the new ones, both when it dials and when it is dialled.
func TestReloadCoversTheClusterPort(t *testing.T) {
	t.Parallel()
	old, renewed := newPKI(t), newPKI(t)
	ports := []string{oracle.FreePort(t), oracle.FreePort(t)}
	peers := []string{"127.0.0.1:" + ports[0], "127.0.0.1:" + ports[1]}
	start := func(node int, own *pki) *seeptest.Server {
		return seeptest.Start(t, append(own.flags(), "--tls-port", ports[node], "--tls-cluster", "yes", "--tls-auth-clients", "no",
			"--cluster-peers", strings.Join(peers, ","), "--cluster-groups", "2", "--cluster-port", oracle.FreePort(t))...)
	}
	write := func(p *pki) {
		eventually(t, "a write reaches both nodes", func() bool {
			client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: peers[:1], TLSConfig: p.config(nil)})
			defer client.Close() //nolint:errcheck // the reply has been read by then
			return client.Set(t.Context(), "k", 1, 0).Err() == nil
		})
	}
	stays, restarts := start(0, old), start(1, old)
	write(old)
	oracle.Dial(t, stays.Addr, 2).Expect(renewed.configSet(), "OK")
	must(t, restarts.TryRestart(renewed.flags()...))
	write(renewed)
}

func TestSIGHUP(t *testing.T) {
	t.Parallel()
	old, renewed, port, logged := newPKI(t), newPKI(t), oracle.FreePort(t), filepath.Join(t.TempDir(), "log")
	p := startProcess(t, "", append(old.flags(), "--tls-port", port, "--tls-auth-clients", "no", "--logfile", logged)...)
	addr := net.JoinHostPort("127.0.0.1", port)
	connected := oracle.Over(t, old.dial(t, addr, nil))
	connected.Expect("PING", "PONG")

	must(t, os.Rename(logged, logged+".1"))
	must(t, os.WriteFile(old.certFile, []byte("cut short"), 0o600))
	must(t, p.cmd.Process.Signal(syscall.SIGHUP))
	awaitText(t, logged, "the old ones stay in use")
	oracle.Over(t, old.dial(t, addr, nil)).Expect("PING", "PONG")

	renewed.overwrite(t, old)
	must(t, p.cmd.Process.Signal(syscall.SIGHUP))
	awaitText(t, logged, "certificates reloaded")
	oracle.Over(t, renewed.dial(t, addr, nil)).Expect("PING", "PONG")
	connected.Expect("PING", "PONG")
	p.stop(t)
}

func TestLogFollowsARenamedFile(t *testing.T) {
	t.Parallel()
	logged := filepath.Join(t.TempDir(), "log")
	c := oracle.Dial(t, startProcess(t, "", "--logfile", logged).addr, 2)
	say := func(text string) { c.Do("EVAL", "redis.log(redis.LOG_WARNING, ARGV[1])", "0", text) }
	must(t, os.Rename(logged, logged+".1"))
	say("renamed")
	awaitText(t, logged, "renamed")

	must(t, os.Rename(logged, logged+".2"))
	must(t, os.Mkdir(logged, 0o700))
	say("blocked")
	awaitText(t, logged+".2", "blocked")

	must(t, os.Remove(logged))
	must(t, os.WriteFile(logged, nil, 0o600)) // as logrotate's create does
	c.Expect("CONFIG SET log-format json", "OK")
	say("created")
	awaitText(t, logged, `created"`)
}

func TestJSONLog(t *testing.T) {
	t.Parallel()
	expectJSON := func(log string, wants ...string) {
		t.Helper()
		for line := range strings.Lines(log) {
			var fields struct{ Time, Level, Msg string }
			if err := json.Unmarshal([]byte(line), &fields); err != nil || fields.Time == "" || fields.Level == "" || fields.Msg == "" {
				t.Errorf("%v in the line %s", err, line)
			}
		}
		for _, want := range wants {
			if !strings.Contains(log, want) {
				t.Errorf("the log lacks %s:\n%s", want, log)
			}
		}
	}
	p := startProcess(t, "", "--log-format", "json", "--loglevel", "debug", "--hz", "10")
	out, err := exec.CommandContext(t.Context(), seeptest.Binary(t), p.flags...).CombinedOutput()
	if err == nil {
		t.Error("a second server has started on the same port")
	}
	expectJSON(string(out), `"level":"ERROR"`, "already in use")
	expectJSON(p.stop(t), "ignored directives", "stopping")

	p.flags = append(p.flags, "--dir", t.TempDir(), "--cluster-peers", p.addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t))
	p.launch(t, "")
	c := oracle.Dial(t, p.addr, 2)
	eventually(t, "the cluster serves", func() bool { return c.Do("INCR", "n").Kind == oracle.Integer })
	expectJSON(p.stop(t), "became leader", `"node":"`)
}
