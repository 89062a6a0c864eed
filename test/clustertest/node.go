package clustertest

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/cluster"
	"seep/cluster/roster"
	"seep/persist"
	"seep/test/oracle"
)

// Node is a member of a Cluster. The fields may be changed before a Start.
type Node struct {
	Addr     string // for clients
	Plain    string // for clients that know nothing of clusters
	Dir      string
	Settings []string      // flags, after those that give it its ports and Dir
	Skew     time.Duration // of its wall clock
	Program  string        // a seep binary to run in place of the test binary; it has no Skew

	cluster *Cluster
	flags   []string
	bus     string // where it listens for other nodes, which dial a proxy
	log     string
	process *exec.Cmd
	exited  chan struct{}
}

// Add makes a node that has yet to be started.
func (c *Cluster) Add(settings ...string) *Node {
	t := c.t
	port, bus := oracle.FreePort(t), oracle.FreePort(t)
	n := &Node{
		Addr: net.JoinHostPort(host, port), Dir: t.TempDir(), Settings: settings,
		cluster: c, bus: net.JoinHostPort(host, bus), log: filepath.Join(t.TempDir(), "log"),
	}
	n.flags = []string{"--bind", host, "--port", port, "--cluster-port", bus, "--cluster-announce-bus-port", c.network.proxy(t, n)}
	plain := oracle.FreePort(t)
	n.Plain, n.flags = net.JoinHostPort(host, plain), append(n.flags, "--cluster-plain-port", plain)
	c.Nodes = append(c.Nodes, n)
	t.Cleanup(func() {
		if n.Kill(); t.Failed() {
			log := n.Log()
			t.Logf("the log of %s ends:\n%s", n.Addr, log[max(0, len(log)-6000):])
		}
	})
	return n
}

// Args returns all of the node's flags, with which a test can also run it in its own process.
func (n *Node) Args() []string { return slices.Concat(n.flags, []string{"--dir", n.Dir}, n.Settings) }

// Launch starts the node's process, and does not wait for it.
func (n *Node) Launch() {
	t := n.cluster.t
	t.Helper()
	log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // the process has its own descriptor
	process := exec.Command(cmp.Or(n.Program, os.Args[0]), n.Args()...)
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), skewVariable+"="+n.Skew.String()), log, log
	if _, err = process.StdinPipe(); err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait() // ProcessState tells how it went
		close(exited)
	}()
}

// Start starts the node, and returns once it accepts clients or has found that it is removed.
func (n *Node) Start() {
	n.cluster.t.Helper()
	n.Launch()
	n.awaitPort()
}

func (n *Node) awaitPort() {
	t := n.cluster.t
	t.Helper()
	Await(t, n.Addr+" to accept clients", func() bool {
		if !n.Running() {
			if !n.Removed() {
				t.Fatalf("%s has exited", n.Addr)
			}
			return true
		}
		conn, err := net.Dial("tcp", n.Addr)
		return err == nil && conn.Close() == nil && !n.loading()
	})
}

func (n *Node) loading() bool {
	client := redis.NewClient(n.options())
	defer client.Close() //nolint:errcheck // the reply has been read by then
	return redis.IsLoadingError(client.Ping(context.Background()).Err())
}

// Running reports whether the node has a process, which may be paused.
func (n *Node) Running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

// Signal sends the node a signal, such as SIGSTOP, if it runs.
func (n *Node) Signal(signal syscall.Signal) {
	if n.Running() {
		_ = n.process.Process.Signal(signal) // it may have exited since
	}
}

// Wait returns the exit code of the node's process, once that has ended.
func (n *Node) Wait() int {
	n.cluster.t.Helper()
	select {
	case <-n.exited:
	case <-time.After(Patience):
		n.cluster.t.Fatalf("%s does not exit", n.Addr)
	}
	return n.process.ProcessState.ExitCode()
}

// Kill ends the node as kill -9 does, if it runs.
func (n *Node) Kill() {
	if n.Running() {
		n.Signal(syscall.SIGKILL)
		<-n.exited
	}
}

// Stop ends the node with SIGTERM, and fails the test unless it exits cleanly.
func (n *Node) Stop() {
	n.cluster.t.Helper()
	n.Signal(syscall.SIGTERM)
	if code := n.Wait(); code != 0 && !n.Removed() {
		n.cluster.t.Fatalf("%s exited with %d", n.Addr, code)
	}
}

// Log returns what the node has printed in all of its runs.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.log) // there is none before the first
	return string(text)
}

// ID returns the ID in the node's directory, or 0.
func (n *Node) ID() roster.ID { return readIdentity(n.Dir).Node }

// Removed reports whether the node's directory says that it has been removed from the cluster.
func (n *Node) Removed() bool { return readIdentity(n.Dir).Removed }

// DirFormat returns the format that a node's directory is marked with, or 0.
func DirFormat(dir string) int { return readIdentity(dir).Format }

type identity struct {
	Format  int
	Node    roster.ID
	Removed bool
}

func readIdentity(dir string) (self identity) {
	if encoded, err := os.ReadFile(filepath.Join(dir, persist.ClusterFile)); err != nil || json.Unmarshal(encoded, &self) != nil {
		return identity{}
	}
	return self
}

func (n *Node) options() *redis.Options {
	c := n.cluster
	return &redis.Options{Addr: n.Addr, Password: c.Password, TLSConfig: c.TLS, MaxRetries: -1, DialerRetries: 1, ReadTimeout: Patience}
}

// Client returns a client of this node alone, which never retries.
func (n *Node) Client() *redis.Client {
	client := redis.NewClient(n.options())
	n.cluster.t.Cleanup(func() { _ = client.Close() })
	return client
}

// Status returns the cluster as the node sees it, or the zero value if it does not answer.
func (n *Node) Status() (status cluster.Status) {
	client := redis.NewClient(n.options())
	defer client.Close() //nolint:errcheck // the reply has been read by then
	if encoded, err := client.Do(context.Background(), "CLUSTER", "STATUS").Text(); err == nil {
		if err := json.Unmarshal([]byte(encoded), &status); err != nil {
			n.cluster.t.Fatal(err)
		}
	}
	return status
}
