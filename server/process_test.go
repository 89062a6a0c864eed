package server_test

import (
	"net"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"seep/test/oracle"
	"seep/test/seeptest"
)

// process is the real program, serving on loopback.
type process struct {
	addr  string
	flags []string
	cmd   *exec.Cmd
	log   strings.Builder
}

// startProcess runs seep after a shell command that may set its limits.
func startProcess(t testing.TB, prelude string, args ...string) *process {
	t.Helper()
	port := oracle.FreePort(t)
	p := &process{addr: "127.0.0.1:" + port, flags: append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", t.TempDir()}, args...)}
	p.launch(t, prelude)
	return p
}

func (p *process) launch(t testing.TB, prelude string) {
	t.Helper()
	p.cmd = exec.CommandContext(t.Context(), "sh", append([]string{"-c", prelude + "\n" + `exec "$0" "$@"`, seeptest.Binary(t)}, p.flags...)...)
	p.cmd.Stderr = &p.log
	must(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.cmd.Wait() }) // the context has killed it, unless it was stopped
	eventually(t, "the server listens", func() bool {
		conn, err := net.Dial("tcp", p.addr)
		return err == nil && conn.Close() == nil
	})
	oracle.Dial(t, p.addr, 2).Expect("QUIT", "OK")
}

// stop expects a clean exit on SIGTERM, and returns the log.
func (p *process) stop(t *testing.T) string {
	t.Helper()
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	if err := p.cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &p.log)
	}
	return p.log.String()
}

func TestRunningOutOfDescriptors(t *testing.T) {
	t.Parallel()
	p := startProcess(t, "ulimit -n 128")
	admin := oracle.Dial(t, p.addr, 3)
	var held []*oracle.Client
	for range 200 {
		c := oracle.Dial(t, p.addr, 2)
		if c.Do("INCR", "n").Kind == oracle.Integer {
			held = append(held, c)
		}
	}
	if len(held) < 60 || len(held) >= 64 {
		t.Errorf("%d clients were let in", len(held))
	}
	oracle.Dial(t, p.addr, 2).ExpectNext("(error) ERR max number of clients reached", closed)
	admin.Expect("SAVE", "OK")

	for _, c := range held {
		c.Expect("QUIT", "OK")
	}
	eventually(t, "clients are let in again", func() bool { return served(dial(t, "tcp", p.addr)) })
	if log := p.stop(t); strings.Count(log, "ulimit -n") != 1 {
		t.Errorf("the log should name the cause once:\n%s", log)
	}
}

func TestCommandLine(t *testing.T) {
	t.Parallel()
	p := startProcess(t, "", "--requirepass", password)
	expect := func(succeeds bool, want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), seeptest.Binary(t), args...)
		cmd.Dir = t.TempDir()
		if out, err := cmd.CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(out), want) {
			t.Errorf("seep %q: %v, want %q in:\n%s", args, err, want, out)
		}
	}
	health := append([]string{"health"}, p.flags...)
	expect(true, "--maxmemory-policy", "--help")
	expect(true, "seep dev\n", "--version")
	expect(true, "", health...)
	expect(false, "did you mean", "--maxmemroy", "1gb")
	expect(false, "maxmemory", "--maxmemory", "lots")
	expect(false, "already in use", p.flags...)
	p.stop(t)
	expect(false, "connection refused", health...)
}
