package cluster

import (
	"bytes"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"seep/cluster/raftlog"
	"seep/cluster/replica"
	"seep/cluster/roster"
	"seep/cluster/transport"
	"seep/internal/clock"
	"seep/internal/config"
	"seep/internal/errcode"
	"seep/persist"
	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/persist/wal"
	"seep/store"
	"seep/timerwheel"
)

const (
	followerID roster.ID = 1
	leaderID   roster.ID = 3
)

// follower is a node of format 1 in a cluster of two, whose other member the test plays.
type follower struct {
	*Cluster
	close func() error // may be called again
	t     *testing.T
	bus   string
	first *roster.Roster
}

func startFollower(t *testing.T, hook disk.Hook) *follower {
	listen := func() (net.Listener, roster.Announced) {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		disktest.Must(t, err)
		t.Cleanup(func() { l.Close() })
		return l, roster.Announced{BusPort: l.Addr().(*net.TCPAddr).Port}
	}
	bus, own := listen()
	_, other := listen()
	first := roster.Found([]roster.Member{founder(followerID, "127.0.0.1:1", own), founder(leaderID, "127.0.0.1:2", other)}, 1, 3)

	path := t.TempDir()
	dir, err := disk.Open(path)
	disktest.Must(t, err)
	log, _, err := raftlog.Open(dir, firstFormat, segmentSize)
	disktest.Must(t, err)
	self := &identity{Format: firstFormat, Node: followerID, Port: 1, FirstRoster: first.Encode()}
	disktest.Must(t, errors.Join(log.Write(firstUpdates(first, followerID)), log.Close(), writeIdentity(dir, self), dir.Close()))

	settings, _, err := config.Load([]string{
		"--dir", path, "--port", "1", "--cluster-peers", "127.0.0.1:1", "--cluster-groups", "1", "--cluster-election-timeout", "60000",
	}, nil)
	disktest.Must(t, err)
	c, err := Open(Options{
		Settings: config.NewLive(settings), Listeners: []net.Listener{bus}, Clock: clock.System, Memory: new(store.Memory),
		Wheel: timerwheel.New(clock.System.Steady), Logger: slog.New(slog.DiscardHandler), Hook: hook,
	})
	disktest.Must(t, err)
	closeOnce := sync.OnceValue(c.Close)
	t.Cleanup(func() { _ = closeOnce() }) // a test that makes it fail looks at the cause itself
	return &follower{Cluster: c, close: closeOnce, t: t, bus: bus.Addr().String(), first: first}
}

// dial connects as the other member, with the formats that the hello has.
func (f *follower) dial(hello transport.Hello, talk func(*transport.Conn) error) error {
	hello.Cluster, hello.From, hello.To = f.first.Cluster, uint64(leaderID), uint64(followerID)
	return f.network.Dial(f.t.Context(), f.bus, hello, talk)
}

// send writes frames on a link, which it keeps until done is true.
func (f *follower) send(done func() bool, frames ...[]byte) {
	f.t.Helper()
	disktest.Must(f.t, f.dial(transport.Hello{Purpose: purposeLink, Reads: store.Format}, func(conn *transport.Conn) error {
		for _, frame := range frames {
			_ = conn.Write(frame) // the node may have stopped at an earlier one
		}
		f.await(done)
		return nil
	}))
}

func (f *follower) await(done func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			f.t.Fatal("gave up waiting")
		}
	}
}

func (f *follower) stopped() bool { return f.ctx.Err() != nil }

// entryText is in the entry that entryFrame carries.
const entryText = "what only the new format has"

// entryFrame returns the frame of an entry of the group that holds the slots.
func entryFrame() []byte {
	one, two := new(uint64(1)), new(uint64(2))
	entry := &pb.Entry{Index: two, Term: two, Data: replica.Roster([]byte(entryText))}
	return appendRaft(nil, 0, &pb.Message{Type: pb.MsgApp.Enum(), Term: two, LogTerm: one, Index: one, Entries: []*pb.Entry{entry}})
}

func (f *follower) hasEntry() bool {
	segment := disktest.Read(f.t, f.dir.Path(""))[wal.Segments.Name(1)]
	return strings.Contains(string(segment), entryText)
}

func TestDirectoryIsMarkedBeforeAnEntryThatOvertakesTheRoster(t *testing.T) {
	t.Parallel()
	var renamed, marked, logged atomic.Bool
	f := startFollower(t, func(op disk.Op, name string) error {
		switch {
		case op == disk.OpRename && strings.HasPrefix(name, persist.ClusterFile):
			renamed.Store(true)
		case op == disk.OpSyncDir:
			marked.Store(renamed.Load())
		case op == disk.OpWrite && name == wal.Segments.Name(1):
			logged.Store(true)
			if !marked.Load() {
				t.Error("the log is written before the directory's mark is on disk")
			}
		}
		return nil
	})
	f.send(func() bool { return logged.Load() && f.hasEntry() }, []byte{frameFormat, 2}, entryFrame())
	if status := f.Status(); status.Version != 1 || status.Format != 2 || f.Require(2) != nil {
		t.Errorf("the node has roster %d and format %d, want the first roster and format 2", status.Version, status.Format)
	}
	disktest.Must(t, f.close())
	dir := disktest.Dir(t, disktest.Read(t, f.dir.Path("")))
	if self, err := readIdentity(dir); err != nil || self.Format != 2 {
		t.Errorf("the identity is %+v, %v", self, err)
	}
	if _, err := raftlog.Read(dir, firstFormat); !errors.Is(err, disk.ErrNewer) {
		t.Errorf("reading the log as format 1 gave %v", err)
	}
}

func TestNodeThatCannotTakeOnTheFormatStopsWithoutTheEntry(t *testing.T) {
	t.Parallel()
	noIdentity := func(_ disk.Op, name string) error {
		if strings.HasPrefix(name, persist.ClusterFile) {
			return syscall.EIO
		}
		return nil
	}
	for format, want := range map[byte]error{2: syscall.EIO, store.Format + 1: disk.ErrNewer} {
		f := startFollower(t, noIdentity)
		f.send(f.stopped, []byte{frameFormat, format}, entryFrame())
		if err := f.close(); !errors.Is(err, want) || f.hasEntry() || f.Require(2) == nil {
			t.Errorf("format %d: the node stopped with %v, want %v and nothing stored", format, err, want)
		}
	}
}

func TestSnapshotsHelloRaisesTheFormatAndOlderBuildsAreRefused(t *testing.T) {
	t.Parallel()
	f := startFollower(t, nil)
	hangUp := func(*transport.Conn) error { return nil }
	purposes := []string{purposeGreeting, purposeMembership, purposeLink, purposeSnapshot}
	for _, purpose := range purposes {
		disktest.Must(t, f.dial(transport.Hello{Purpose: purpose}, hangUp))
	}
	if f.Require(2) == nil {
		t.Fatal("the format has risen without a cause")
	}
	disktest.Must(t, f.dial(transport.Hello{Purpose: purposeSnapshot, Reads: 2, Writes: 2}, func(*transport.Conn) error { return f.Require(2) }))
	for _, purpose := range append(purposes, purposeRelay) {
		if err := f.dial(transport.Hello{Purpose: purpose}, hangUp); err == nil || !strings.Contains(err.Error(), "upgrade this node") {
			t.Errorf("an older build that dials for a %s gets %v", purpose, err)
		}
	}
	var r membershipResponse
	f.ask(func() { r = f.rule(membershipRequest{Join: &roster.Member{ID: 5}, Forwarded: true}) })
	if !strings.Contains(r.Refusal, "upgrade this node") {
		t.Errorf("a join of an older build that another member has passed on gets %+v", r)
	}
}

func TestFormatSurvivesARosterThatAnOlderBuildHasPassedOn(t *testing.T) {
	t.Parallel()
	f := startFollower(t, nil)
	stripped, whole := f.first.Next(), f.first.Next()
	whole.Format = 2
	for _, r := range []*roster.Roster{stripped, whole, stripped.Next()} {
		f.tradeRoster(r.Encode())
	}
	if status := f.Status(); status.Version != 3 || status.Format != 2 {
		t.Errorf("the node has roster %d and format %d, want 3 and 2", status.Version, status.Format)
	}
}

func TestMemberThatIsDownHoldsTheFormatBack(t *testing.T) {
	t.Parallel()
	f := startFollower(t, nil)
	says := func(code errcode.Code, text string) func() bool {
		return func() bool {
			err := f.Require(2)
			return errcode.Of(err) == code && strings.Contains(err.Error(), text)
		}
	}
	f.send(says(errcode.TryAgain, "about to take on"), nil)
	f.await(says(errcode.Generic, "this needs format 2, which the cluster takes on once every member reads it: start 127.0.0.1:2 "))
	if held := f.Status().FormatHeldBy; len(held) != 1 || held[0] != leaderID {
		t.Errorf("the format is held back by %v", held)
	}
}

func TestEachWriteToAPeerNamesAnyFormatAfterTheFirst(t *testing.T) {
	c := &Cluster{}
	p := &peer{cluster: c, outdated: true} // so that its ticks dial nothing
	frame := func(payload ...byte) []byte {
		return transport.AppendFrame(nil, func(b []byte) []byte { return append(b, payload...) })
	}
	want := func(frames ...[]byte) {
		t.Helper()
		if want := slices.Concat(frames...); !bytes.Equal(p.frames, want) {
			t.Errorf("the write is %v, want %v", p.frames, want)
		}
		p.flush()
	}
	c.identity.Store(&identity{Format: firstFormat})
	p.tick()
	c.identity.Store(&identity{Format: 2})
	p.tick()
	p.tick()
	want(frame(), frame(frameFormat, 2), frame(), frame())
	p.tick()
	want(frame(frameFormat, 2), frame())
}
