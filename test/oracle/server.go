// Package oracle lets a test ask real Redis what the right answer is. It starts a server for the
// length of one test, and has a raw client whose replies keep every distinction that the wire makes,
// so that two servers can be compared exactly.
//
// Tests that start Redis need an outside program, so they carry the build tag compat. The client
// needs nothing. A missing program fails the test: a skip would pass for a success.
package oracle

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is generous because it only matters when a test is failing anyway.
const patience = time.Minute

// Server is a server process that lives until its test ends.
type Server struct {
	// Addr is its host:port, on loopback.
	Addr string
}

// Program returns the path of an outside program, and fails the test if there is none. A variable
// named after the program, such as REDIS_SERVER for redis-server, comes before PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	variable := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if chosen := os.Getenv(variable); chosen != "" {
		name = chosen
	}
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("this test needs %s: put it on PATH or name it in %s (%v)", name, variable, err)
	}
	return path
}

// Start runs an empty redis-server that stores nothing. Settings are flags, such as "--maxmemory", "1mb".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	return Launch(t, Program(t, "redis-server"), append([]string{"--save", ""}, settings...)...)
}

// Launch runs any server that takes Redis's flags, on a free loopback port and in a fresh directory.
// It returns once the server accepts connections.
func Launch(t testing.TB, program string, settings ...string) *Server {
	t.Helper()
	const host = "127.0.0.1"
	dir, port := t.TempDir(), FreePort(t)
	addr := net.JoinHostPort(host, port)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}

	cmd := exec.Command(program, append([]string{"--bind", host, "--port", port, "--dir", dir}, settings...)...)
	// Output that is no file goes through a pipe, and Wait then waits for the server's forks too.
	// One that is saving would otherwise write to the directory while the test removes it.
	piped := io.MultiWriter(log)
	cmd.Stdout, cmd.Stderr = piped, piped
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is killed, so its status says nothing.
		_ = log.Close()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have exited already.
		<-exited
	})

	if !accepts(addr, exited) {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start on %s:\n%s", program, addr, output)
	}
	return &Server{Addr: addr}
}

// accepts waits for a listener on addr, and gives up early if the server exits.
func accepts(addr string, exited <-chan struct{}) bool {
	timeout := time.After(patience)
	for {
		if conn, err := net.Dial("tcp", addr); err == nil {
			conn.Close()
			return true
		}
		select {
		case <-exited:
			return false
		case <-timeout:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
}
