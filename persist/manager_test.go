package persist_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/test/seeptest"
)

func TestUsedLimitSurvivesACrash(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("INCRBY hourly 100", "EXPIRE hourly 3600", "SET short 1 PX 1500", "INCR short", "MCAPTCHA_CACHE.COUNT login 30",
		`MCAPTCHA_CACHE.ADD_CHALLENGE site '{"difficulty":5,"duration":30,"challenge":"c"}'`, "SAVE", "MCAPTCHA_CACHE.GET_CHALLENGE site c")
	r.crash(func() { r.Advance(2 * time.Second) })
	r.want("DBSIZE", "2")
	r.want("INCR hourly", "101")
	r.want("TTL hourly", "3598")
	r.want("MCAPTCHA_CACHE.GET_CHALLENGE site c", "(error) Challenge not found")
	r.Advance(27900 * time.Millisecond)
	r.want("MCAPTCHA_CACHE.GET login", "1")
	r.Advance(100 * time.Millisecond)
	r.want("MCAPTCHA_CACHE.GET login", "0")
}

func TestClockSteps(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		up, down time.Duration // steps before the write, and while the server is down for 4 s
		ttl      string
	}{
		"back while up":                    {up: -time.Hour, ttl: "96"},
		"forward while up":                 {up: time.Hour, ttl: "96"},
		"back while down: no time passes":  {down: -time.Hour, ttl: "100"},
		"forward while down: it is passed": {down: time.Minute, ttl: "36"},
	} {
		for _, stop := range []string{"crash", "clean"} {
			t.Run(name+"/"+stop, func(t *testing.T) {
				r := start(t)
				r.run("SET earlier v")
				r.Clock.Step(c.up)
				r.run("SET k v EX 100")
				down := func() { r.Advance(4 * time.Second); r.Clock.Step(c.down) }
				if stop == "crash" {
					r.crash(down)
				} else {
					r.Stop()
					down()
					r.restart()
				}
				r.want("TTL k", c.ttl)
				wall, _ := r.Clock.Read()
				r.run(fmt.Sprint("SET dated v EXAT ", wall/1e9+60))
				r.want("TTL dated", "60")
			})
		}
	}
}

func TestClockStepWhileIdleIsLogged(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("SET k v EX 100")
	before := len(r.files()[firstSegment])
	r.Clock.Step(-time.Hour)
	eventually(t, "the step is in the log", func() bool { return len(r.files()[firstSegment]) > before })
	r.crash(func() { r.Advance(30 * time.Second) })
	r.want("TTL k", "70")
}

func TestIdleServerTouchesNoFile(t *testing.T) {
	t.Parallel()
	r := start(t, "--appendfsync", "always")
	var ops atomic.Int64
	r.DiskHook = func(op disk.Op, _ string) error {
		if op != disk.OpReserve && op != disk.OpProbe {
			ops.Add(1)
		}
		return nil
	}
	r.restart()
	r.run("SET k v")
	before := ops.Load()
	r.run("GET k", "DEL nothing", "SET k w NX")
	time.Sleep(100 * time.Millisecond) // several ticks
	if n := ops.Load() - before; n != 0 {
		t.Errorf("%d operations on files", n)
	}
}

func TestAppendFsyncChangesAtRunTime(t *testing.T) {
	t.Parallel()
	r := start(t, "--appendfsync", "no")
	var syncs atomic.Int64
	r.DiskHook = func(op disk.Op, _ string) error {
		if op == disk.OpSync {
			syncs.Add(1)
		}
		return nil
	}
	r.restart()
	syncs.Store(0)
	r.run("INCR n", "INCR n")
	if n := syncs.Load(); n != 0 {
		t.Fatalf("%d syncs under no", n)
	}
	r.run("CONFIG SET appendfsync everysec")
	eventually(t, "everysec syncs", func() bool { return syncs.Load() == 1 })
	r.run("CONFIG SET appendfsync always", "INCR n", "INCR n")
	if n := syncs.Load(); n != 3 {
		t.Errorf("%d syncs in all, want one more for each write under always", n)
	}
}

func TestSaveRules(t *testing.T) {
	t.Parallel()
	r := start(t, "--save", "")
	r.run("CONFIG SET save '60 2'", "INCR n", "INCR n")
	r.wantPart("INFO persistence", "rdb_changes_since_last_save:2")
	r.Advance(time.Minute)
	r.await("INFO persistence", "rdb_saves:1")
	r.wantPart("INFO persistence", "rdb_changes_since_last_save:0")
	r.want("LASTSAVE", fmt.Sprint(seeptest.Epoch.Unix()+60))
}

func TestSnapshotsKeepTwoGenerations(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("INCR n", "SAVE", "INCR n", "SAVE", "INCR n", "MULTI", "BGSAVE")
	r.want("EXEC", "[Background saving scheduled]")
	r.await("INFO persistence", "rdb_saves:3")
	want := []string{"log-00000003.wal", "log-00000004.wal", "log.head", "snapshot-00000003.db", "snapshot-00000004.db"}
	if got := r.names(); !slices.Equal(got, want) {
		t.Errorf("the directory holds %v, want %v", got, want)
	}
}

func TestLogThatOutgrowsTheDataIsTrimmed(t *testing.T) {
	t.Parallel()
	r := start(t, "--save", "", "--appendfsync", "no")
	c, value := r.Client(2), strings.Repeat("x", 1<<20)
	for range 65 {
		disktest.Must(t, c.Set(t.Context(), "k", value, 0).Err())
	}
	r.await("INFO persistence", "rdb_saves:1")
	for name, content := range r.files() {
		if len(content) > 3<<20 {
			t.Errorf("%s has %d bytes", name, len(content))
		}
	}
}

func TestSwitchingTheLogOffAndOn(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("SET a 1", "SAVE", "SET b 1")
	disktest.Must(t, r.startOn(r.files(), "--appendonly", "no"))
	contains(t, r.Log(), "a crash loses every count since the last snapshot")
	r.want("MGET a b", `["1", "1"]`)
	r.run("DEL a", "INCR b")
	r.restart("--appendonly", "yes")
	r.run("INCR b")
	r.crash()
	r.want("MGET a b", `[nil, "3"]`)

	// The snapshot that was made without a log has nothing behind it.
	files := r.files()
	delete(files, "snapshot-00000003.db")
	if err := r.startOn(files); err == nil {
		t.Error("the server started without the only copy of some changes")
	}
}

func TestStoringNothing(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "data")
	r := start(t, "--save", "", "--appendonly", "no", "--dir", dir)
	contains(t, r.Log(), "nothing is stored")
	r.run("SET k lost")
	r.restart()
	r.want("GET k", "nil")
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("the directory was made: %v", err)
	}

	r.run("SET k asked", "SAVE", "SET k lost")
	r.restart()
	r.want("GET k", `"asked"`)
	r.run("CONFIG SET save '3600 1'", "SET k configured")
	r.restart()
	r.want("GET k", `"configured"`)
}

func TestRedisFilesAreLeftAlone(t *testing.T) {
	t.Parallel()
	r := start(t)
	disktest.Must(t, r.startOn(disktest.Files{"dump.rdb": []byte("REDIS0013")}))
	r.run("SET k v", "SAVE", "SAVE")
	contains(t, r.Log(), "dump.rdb")
	contains(t, string(r.files()["dump.rdb"]), "REDIS0013")
}

func TestSecondServerIsRefused(t *testing.T) {
	t.Parallel()
	first := start(t)
	if err := start(t).TryRestart("--dir", first.Dir); !errors.Is(err, disk.ErrLocked) {
		t.Errorf("the second start gave %v", err)
	}
	first.want("INCR n", "1")
}

func TestShutdown(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ appendOnly, save, option, kept string }{
		{"yes", "", "NOSAVE", `"v"`},
		{"no", "3600 1", "NOW", `"v"`},
		{"no", "3600 1", "NOSAVE", "nil"},
		{"no", "", "NOW", "nil"},
		{"no", "", "SAVE", `"v"`},
	} {
		r := start(t, "--appendonly", c.appendOnly, "--save", c.save)
		r.run("SET k v")
		r.shutDown(c.option)
		r.restart()
		if got := r.do("GET k"); got != c.kept {
			t.Errorf("%+v: k is %s", c, got)
		}
	}
}

func TestRestoreFromOneSnapshot(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("INCR n", "SAVE", "INCR n", "SAVE", "INCR n")
	const name = "snapshot-00000003.db"
	disktest.Must(t, r.startOn(disktest.Files{name: r.files()[name]}))
	contains(t, r.Log(), "as in a restored backup")
	r.want("INCR n", "3")
	r.crash()
	r.want("GET n", `"3"`)
}
