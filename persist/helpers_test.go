package persist_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"seep/internal/words"
	"seep/persist/disk/disktest"
	"seep/test/oracle"
	"seep/test/seeptest"
)

// rig is a server with one connection, which follows it through restarts.
type rig struct {
	*seeptest.Server
	t      *testing.T
	client *oracle.Client
}

func start(t *testing.T, args ...string) *rig {
	t.Helper()
	return &rig{Server: seeptest.Start(t, args...), t: t}
}

// do sends a command, written as for redis-cli, and returns the reply as text.
func (r *rig) do(command string) string {
	r.t.Helper()
	if r.client == nil {
		r.client = oracle.Dial(r.t, r.Addr, 2)
	}
	split, err := words.Split([]byte(command))
	disktest.Must(r.t, err)
	args := make([]string, len(split))
	for i, word := range split {
		args[i] = string(word)
	}
	return r.client.Do(args...).String()
}

// run sends commands that must not fail.
func (r *rig) run(commands ...string) {
	r.t.Helper()
	for _, command := range commands {
		if reply := r.do(command); strings.HasPrefix(reply, "(error)") {
			r.t.Fatalf("%s: %s", command, reply)
		}
	}
}

func (r *rig) want(command, reply string) {
	r.t.Helper()
	if got := r.do(command); got != reply {
		r.t.Fatalf("%s = %s, want %s", command, got, reply)
	}
}

func (r *rig) wantPart(command, part string) {
	r.t.Helper()
	contains(r.t, r.do(command), part)
}

// await repeats a command until its reply holds part, for what happens in the background.
func (r *rig) await(command, part string) {
	r.t.Helper()
	eventually(r.t, command+" gives "+part, func() bool { return strings.Contains(r.do(command), part) })
}

// shutDown sends SHUTDOWN from a client that hangs up at once, so that the stop does not wait for it.
func (r *rig) shutDown(options ...any) {
	r.t.Helper()
	if err := r.Client(2).Do(r.t.Context(), append([]any{"SHUTDOWN"}, options...)...).Err(); !errors.Is(err, io.EOF) {
		r.t.Fatalf("SHUTDOWN %v gave %v", options, err)
	}
	r.Stop()
}

func (r *rig) restart(args ...string) {
	r.t.Helper()
	r.client = nil
	disktest.Must(r.t, r.TryRestart(args...))
}

// files returns the directory as kill -9 would leave it now.
func (r *rig) files() disktest.Files {
	for { // a snapshot in the background may change it during one reading
		if files := disktest.Read(r.t, r.Dir); maps.EqualFunc(files, disktest.Read(r.t, r.Dir), bytes.Equal) {
			return files
		}
	}
}

func (r *rig) names() []string { return slices.Sorted(maps.Keys(r.files())) }

// startOn restarts the server on a directory that holds just these files.
func (r *rig) startOn(files disktest.Files, args ...string) error {
	r.t.Helper()
	r.Stop()
	r.client = nil
	files.Write(r.t, r.Dir)
	return r.TryRestart(args...)
}

// crash is kill -9 and a start, after whatever down does.
func (r *rig) crash(down ...func()) {
	r.t.Helper()
	files := r.files()
	r.Stop()
	for _, f := range down {
		f()
	}
	disktest.Must(r.t, r.startOn(files))
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %s", part, text)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}
