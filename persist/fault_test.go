package persist_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

// breakDisk restarts the server on a disk that fails while the function returned has set a hook.
func (r *rig) breakDisk() (set func(disk.Hook)) {
	var hook atomic.Pointer[disk.Hook]
	r.DiskHook = func(op disk.Op, name string) error {
		if h := hook.Load(); h != nil && *h != nil {
			return (*h)(op, name)
		}
		return nil
	}
	r.restart()
	return func(h disk.Hook) { hook.Store(&h) }
}

func failing(err error, ops ...disk.Op) disk.Hook {
	return func(op disk.Op, _ string) error {
		if slices.Contains(ops, op) {
			return err
		}
		return nil
	}
}

func TestFullDiskRefusesWritesAndServesReads(t *testing.T) {
	t.Parallel()
	r := start(t)
	setHook := r.breakDisk()
	r.run("SET k v")
	setHook(failing(syscall.ENOSPC, disk.OpReserve, disk.OpCreate))
	write, accepted := "APPEND text "+strings.Repeat("x", 1000), 0
	for !strings.HasPrefix(r.do(write), "(error)") {
		accepted++
	}
	r.wantPart(write, "MISCONF the log has no room (no space left on device)")
	r.want("STRLEN text", strconv.Itoa(1000*accepted))
	r.wantPart("INFO", `aof_last_write_status:err\r\naof_last_write_error:no space left on device`)
	r.wantPart("SAVE", "ERR the snapshot failed: no space left on device")
	r.wantPart("INFO", "rdb_last_bgsave_status:err")

	disktest.Must(t, r.startOn(r.files()))
	r.want("STRLEN text", strconv.Itoa(1000*accepted))
	r.wantPart(write, "MISCONF")
	setHook(nil)
	r.await("INFO persistence", "aof_last_write_status:ok")
	r.want(write, strconv.Itoa(1000*(accepted+1)))
}

func TestFullDiskGivesUpTheFallback(t *testing.T) {
	t.Parallel()
	r := start(t)
	setHook := r.breakDisk()
	r.run("INCR n", "SAVE", "INCR n", "SAVE", "INCR n")
	var freed atomic.Bool
	setHook(func(op disk.Op, name string) error {
		if op == disk.OpRemove && name == olderSnapshot {
			freed.Store(true)
		}
		if op == disk.OpCreate && strings.HasPrefix(name, "snapshot") && !freed.Load() {
			return syscall.ENOSPC
		}
		return nil
	})
	r.want("SAVE", "OK")
	r.crash()
	r.want("GET n", `"3"`)
}

func TestFullDiskTrimsTheFallbackByItself(t *testing.T) {
	t.Parallel()
	r := start(t)
	setHook := r.breakDisk()
	r.run("INCR n", "SAVE")
	setHook(failing(syscall.ENOSPC, disk.OpReserve))
	r.restart() // so that no room is reserved
	r.wantPart("INCR n", "MISCONF")
	eventually(t, "the first segment is gone", func() bool { return r.files()[firstSegment] == nil })
}

func TestFailedLogHidesUnloggedResultsAndHeals(t *testing.T) {
	t.Parallel()
	for _, op := range []disk.Op{disk.OpWrite, disk.OpSync} {
		r := start(t, "--appendfsync", "always")
		setHook := r.breakDisk()
		r.run("INCR n", "SAVE", "INCR n")
		setHook(failing(syscall.EIO, op))
		r.want("INCR n", "(error) MISCONF the log failed (input/output error), so the outcome of this command is unknown")
		r.wantPart("GET n", "MISCONF")
		r.wantPart("INCR n", "MISCONF")
		r.want("PING", "PONG")
		r.wantPart("INFO", "aof_last_write_error:input/output error")
		r.want("SHUTDOWN", "(error) ERR Errors trying to SHUTDOWN. Check logs.")

		setHook(nil)
		r.await("GET n", `"3"`)
		r.await("INFO persistence", "rdb_bgsave_in_progress:0")
		r.want("INCR n", "4")
		r.crash()
		r.want("GET n", `"4"`)
	}
}

// Whichever single operation fails, each acknowledged write lasts and none counts twice.
func TestEveryOperationMayFail(t *testing.T) {
	t.Parallel()
	r := start(t, "--appendfsync", "always")
	setHook := r.breakDisk()
	for nth, ops := int64(1), new(atomic.Int64); ; nth++ {
		disktest.Must(t, r.startOn(nil))
		ops.Store(0)
		setHook(func(disk.Op, string) error {
			if ops.Add(1) == nth {
				return syscall.EIO
			}
			return nil
		})
		least, most := 0, 0
		for _, command := range []string{"INCR n", "SAVE", "INCR n"} {
			if reply := r.do(command); command != "SAVE" {
				if most++; !strings.HasPrefix(reply, "(error)") {
					least++
				}
			}
		}
		setHook(nil)
		if ops.Load() < nth {
			return
		}
		r.run("SAVE")
		r.await("INFO persistence", "rdb_bgsave_in_progress:0")
		seen := r.do("INCR n")
		if n, err := strconv.Atoi(seen); err != nil || n-1 < least || n-1 > most {
			t.Fatalf("after operation %d failed, INCR gave %s, with %d acknowledged of %d", nth, seen, least, most)
		}
		r.crash()
		r.want("INCRBY n 0", seen)
	}
}

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	for _, fsync := range []string{"always", "no"} {
		t.Run(fsync, func(t *testing.T) {
			t.Parallel()
			after := start(t, "--appendonly", "no", "--save", "")
			for _, cut := range powerCuts(t, fsync) {
				if err := after.startOn(cut.files); err != nil {
					t.Fatalf("%s: %v", cut.point, err)
				}
				a, _ := strconv.Atoi(after.do("INCRBY a 0"))
				if b := after.do("INCRBY b 0"); a < cut.promised || a > cut.sent || b != strconv.Itoa(a) {
					t.Fatalf("%s: a is %d and b %s, with %d promised of %d sent", cut.point, a, b, cut.promised, cut.sent)
				}
			}
		})
	}
}

// powerCut is what a disk may hold if the power fails at some point.
type powerCut struct {
	point          string
	files          disktest.Files
	promised, sent int
}

// powerCuts cuts the power before each operation of a first start, of writes and
// snapshots, and of a restart. Each write is a transaction over two shards.
func powerCuts(t *testing.T, fsync string) (cuts []powerCut) {
	r := start(t, "--appendfsync", fsync)
	r.Stop()
	disktest.Files{}.Write(t, r.Dir)
	var (
		power          = disktest.NewPower(t, r.Dir, 1)
		mu             sync.Mutex
		promised, sent int
	)
	r.DiskHook = func(op disk.Op, name string) error {
		if op == disk.OpReserve || op == disk.OpProbe || name == disk.ReserveName { // they change no data, and run in the background
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		for range cutsPerPoint {
			cuts = append(cuts, powerCut{fmt.Sprintf("a cut before %s %s", op, name), power.Cut(), promised, sent})
		}
		return power.Hook(op, name)
	}
	count := func(counter *int, value int) {
		mu.Lock()
		defer mu.Unlock()
		*counter = value
	}

	r.restart()
	for _, step := range strings.Fields("write write save write write save write restart write") {
		switch step {
		case "write":
			count(&sent, sent+1)
			r.run("MULTI", "INCR a", "SET padding "+strings.Repeat("x", 700), "INCR b", "EXEC")
		case "save":
			r.run("SAVE")
		case "restart":
			r.shutDown("NOSAVE")
			r.restart()
		}
		if step != "write" || fsync == "always" {
			count(&promised, sent)
		}
	}
	r.Stop()
	return cuts
}
