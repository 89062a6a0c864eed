package main

import (
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"seep/persist/disk"
	"seep/test/clustertest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

func TestHealthFindsItsWayIn(t *testing.T) {
	t.Parallel()
	socket := t.TempDir() + "/s"
	s, _, _, tlsFlags := startTLS(t, "--requirepass", secret, "--unixsocket", socket)
	port := "--port " + strings.TrimPrefix(s.Addr, "127.0.0.1:")
	for _, flags := range []string{
		port,
		port + " --tls-cluster yes",
		"--port 0 --unixsocket " + socket,
		"--port 0 " + tlsFlags,
	} {
		wantRun(t, "health --requirepass "+secret+" "+flags, 0, "", "")
	}
	for _, flags := range []string{port, port + " --requirepass outdated"} {
		wantRun(t, "health "+flags, 0, s.Addr+" answers, but refuses the password, and /readyz cannot be asked: there is no http-port\n", "")
	}
}

// troubled is a server whose disk can be frozen or filled, with a password and an HTTP port.
type troubled struct {
	*seeptest.Server
	t      *testing.T
	flags  string // all that health needs but the password
	frozen sync.RWMutex
	full   atomic.Bool
}

func newTroubled(t *testing.T, flags string) *troubled {
	flags += " --http-port " + oracle.FreePort(t)
	s := &troubled{Server: seeptest.New(t, strings.Fields(flags+" --requirepass "+secret)...), t: t}
	s.flags = flags + " --port " + strings.TrimPrefix(s.Addr, "127.0.0.1:")
	s.DiskHook = func(op disk.Op, _ string) error {
		s.frozen.RLock()
		defer s.frozen.RUnlock()
		if s.full.Load() && (op == disk.OpReserve || op == disk.OpCreate) {
			return syscall.ENOSPC
		}
		return nil
	}
	return s
}

// await waits until health exits with a status, and has some text in what it says.
func (s *troubled) await(password string, status int, text string) {
	s.t.Helper()
	clustertest.Await(s.t, "health to say "+text, func() bool {
		got, out, errs := seep(s.t, "health "+s.flags+" --requirepass "+password)
		return got == status && out == "" && strings.Contains(errs, text)
	})
}

func TestHealthFailsWhileTheDiskIsFrozen(t *testing.T) {
	t.Parallel()
	s := newTroubled(t, "")
	s.Restart()
	func() {
		s.frozen.Lock()
		defer s.frozen.Unlock()
		s.await(secret, 1, "the disk has not answered for")
		s.await("outdated", 1, `/readyz says "the disk does not answer"`)
	}()
	s.await(secret, 0, "")
	s.await("outdated", 0, "")
}

func TestHealthFailsWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	file := selfSigned(t)
	s := newTroubled(t, "--tls-cert-file "+file+" --tls-key-file "+file+" --tls-ca-cert-file "+file+" --tls-port "+oracle.FreePort(t))
	s.Restart()
	c := oracle.Dial(t, s.Addr, 2)
	c.Expect("AUTH "+secret, "OK")
	s.full.Store(true)
	clustertest.Await(t, "a write to fail", func() bool { return c.Do("SET", "k", strings.Repeat("x", 1<<20)).Kind == oracle.Error })
	s.await(secret, 1, "the log cannot be written: no space left on device")
	s.await("outdated", 1, `/readyz says "the log cannot be written"`)
	s.full.Store(false)
	s.await(secret, 0, "")
}

func TestHealthPassesUnderMemoryPressure(t *testing.T) {
	t.Parallel()
	s := seeptest.Start(t, "--maxmemory", "1mb")
	c := oracle.Dial(t, s.Addr, 2)
	c.Expect("SET k "+strings.Repeat("x", 2<<20), "(error) OOM ...")
	s.Advance(time.Second)
	wantRun(t, "health --port "+strings.TrimPrefix(s.Addr, "127.0.0.1:"), 0, "", "")
}

func TestHealthFailsWhileTheDataLoads(t *testing.T) {
	t.Parallel()
	s := newTroubled(t, "")
	s.Restart()
	c := oracle.Dial(t, s.Addr, 2)
	c.Expect("AUTH "+secret, "OK")
	c.Expect("SET k v", "OK")
	finish := s.RestartSlowly()
	s.await(secret, 1, "it is loading its data")
	s.await("outdated", 1, `/readyz says "loading data"`)
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	s.await(secret, 0, "")
}

func TestHealthFailsWithoutAMajority(t *testing.T) {
	t.Parallel()
	a, b := newTroubled(t, ""), newTroubled(t, "")
	start := func(s *troubled) {
		if err := s.TryRestart("--cluster-peers", a.Addr+","+b.Addr, "--cluster-groups", "1", "--cluster-port", oracle.FreePort(t)); err != nil {
			t.Fatal(err)
		}
	}
	start(a)
	a.await(secret, 1, "it is not ready: founding the cluster")
	start(b)
	a.await(secret, 0, "")
	b.Stop()
	a.await(secret, 1, "it is not ready: no majority")
	a.await("outdated", 1, `/readyz says "no majority"`)
}
