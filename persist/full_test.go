package persist_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

const noRoom = "MISCONF the log has no room"

// held returns the size of the reserve.
func (r *rig) held() int64 {
	info, err := os.Stat(filepath.Join(r.Dir, disk.ReserveName))
	if err != nil {
		return 0
	}
	return info.Size()
}

// takenDisk is a disk whose free space another program has: an operation that
// needs some succeeds only if the reserve has shrunk since the last that did.
func (r *rig) takenDisk() disk.Hook {
	var mu sync.Mutex
	before := r.held()
	return func(op disk.Op, name string) error {
		if op != disk.OpReserve && op != disk.OpCreate {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		if name == disk.ReserveName || r.held() >= before {
			return syscall.ENOSPC
		}
		before = r.held()
		return nil
	}
}

// useUpRoom writes until not even a small write fits.
func (r *rig) useUpRoom() {
	for _, size := range []int{10_000, 500, 1} {
		for reply := ""; !strings.Contains(reply, noRoom); {
			reply = r.do("SET padding " + strings.Repeat("x", size))
		}
	}
}

func TestFullDiskTakesWhatOnlyRemoves(t *testing.T) {
	t.Parallel()
	r := start(t, "--save", "")
	setHook := r.breakDisk()
	r.run("MSET a 1 b 1 c 1 d 1 e 1 f 1 g 1 kept 1", "HSET hash x 1 y 1", "RPUSH list 1 2 3",
		`MCAPTCHA_CACHE.ADD_CHALLENGE site '{"difficulty":5,"duration":30,"challenge":"c"}'`,
		`EVAL "for i = 1, 1000 do redis.call('ZADD', KEYS[1], i, i); redis.call('RPUSH', KEYS[2], i) end" 2 big queue`,
		"SELECT 1", "SET other 1", "SELECT 0")
	setHook(r.takenDisk())
	r.useUpRoom()

	r.run("DEL a", "UNLINK b", "GETDEL c", "HDEL hash x", "LPOP list", "ZREM big 7", "LTRIM queue 0 499",
		"MCAPTCHA_CACHE.GET_CHALLENGE site c", `EVAL "return redis.call('DEL', KEYS[1])" 1 d`, "MULTI", "GET kept", "DEL e", "EXEC",
		"SELECT 1", "FLUSHDB", "SELECT 0")
	// The room that those have borrowed is not for others, alone or in their company.
	r.wantPart("INCR kept", noRoom)
	r.run("MULTI", "DEL kept", "SET new 1")
	r.wantPart("EXEC", noRoom)
	replies, _ := r.Client(2).Pipelined(t.Context(), func(p redis.Pipeliner) error {
		p.Unlink(t.Context(), "f")
		p.Incr(t.Context(), "kept")
		return p.Unlink(t.Context(), "g").Err()
	})
	if replies[0].Err() != nil || replies[1].Err() == nil || replies[2].Err() != nil {
		t.Errorf("a pipeline gave %v", replies)
	}
	r.wantPart("INFO persistence", "aof_last_write_status:err")

	setHook(nil)
	r.await("INFO persistence", "aof_last_write_status:ok")
	r.want("INCR kept", "2")
	contains(t, r.Log(), "the log has no room")
	eventually(t, "the log says that it is over", func() bool { return strings.Contains(r.Log(), "the log has room again") })
	r.crash()
	r.want("EXISTS a b c d e f g new", "0")
	r.want("HKEYS hash", `["y"]`)
	r.want("LLEN list", "2")
	r.want("LLEN queue", "500")
	r.want("ZCARD big", "999")
	r.want("MCAPTCHA_CACHE.GET_CHALLENGE site c", "(error) Challenge not found")
	r.want("GET kept", `"2"`)
	r.run("SELECT 1")
	r.want("DBSIZE", "0")
}

func TestFullDiskStartsAndSaves(t *testing.T) {
	t.Parallel()
	r := start(t, "--save", "")
	setHook := r.breakDisk()
	r.run("MSET a 1 b 2")
	r.shutDown("NOSAVE")
	setHook(r.takenDisk())
	r.restart()
	r.wantPart("INFO persistence", "aof_last_write_status:err")
	r.wantPart("SET c 3", noRoom)
	r.want("DEL a", "1")
	r.want("SAVE", "OK")
	setHook(nil)
	r.crash()
	r.want("MGET a b c", `[nil, "2", nil]`)
}

func TestRemovalsMayTakeAsMuchAsTheirKeys(t *testing.T) {
	t.Parallel()
	r := start(t, "--save", "")
	setHook := r.breakDisk()
	name := strings.Repeat("k", 20_000)
	for i := range 100 {
		r.run("SET " + name + strconv.Itoa(i) + " v")
	}
	setHook(r.takenDisk())
	r.useUpRoom()
	for i := range 99 {
		r.want("DEL "+name+strconv.Itoa(i), "1")
	}
	r.want("FLUSHALL", "OK")
}

func TestReserveCoversASnapshotOfAnyShape(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		n    int
		call string
	}{
		"nothing":         {0, `'PING'`},
		"a page a shard":  {600, `'SET', i, string.rep('x', 1050)`},
		"tiny keys":       {200_000, `'SET', i, 1, 'EX', 86400`},
		"limits":          {100_000, `'RATE.TAKE', i, 9, 86400`},
		"large values":    {40, `'SET', i, string.rep('x', 270000)`},
		"sparse strings":  {40, `'SETRANGE', i, 270000, 'x'`},
		"a long set name": {100_000, `'SADD', string.rep('k', 200), i`},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, "--save", "", "--appendfsync", "no")
			for from := 1; from <= c.n; from += 10_000 {
				r.run(fmt.Sprintf(`EVAL "for i = %d, %d do redis.call(%s) end" 0`, from, min(from+9999, c.n), c.call))
			}
			r.shutDown("NOSAVE")
			disktest.Must(t, os.Remove(filepath.Join(r.Dir, disk.ReserveName))) // so that it has no surplus
			r.restart()
			held := r.held()
			r.run("SAVE")
			size := int64(len(r.files()[olderSnapshot]))
			if t.Logf("%d bytes held for a snapshot of %d", held, size); size == 0 || held < size+size/8+512<<10 {
				t.Error("that leaves too little for removals")
			}
		})
	}
}

func TestDirectoryThatCannotBeSynced(t *testing.T) {
	t.Parallel()
	for _, err := range []error{syscall.EINVAL, syscall.ENOTSUP} {
		r := start(t)
		r.breakDisk()(failing(err, disk.OpSyncDir, disk.OpReserve))
		disktest.Must(t, r.startOn(nil))
		r.run("INCR n", "SAVE", "INCR n")
		r.crash()
		r.want("GET n", `"2"`)
	}
}
