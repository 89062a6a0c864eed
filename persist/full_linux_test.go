//go:build torture

package persist_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"seep/persist/disk/disktest"
)

// fullServer is the real program on a disk of 64 MB, and the keys that it has acknowledged.
type fullServer struct {
	*process
	c     *redis.Client
	disk  string
	value string
	keys  []string    // set, and not deleted
	sent  []time.Time // when each key that was ever accepted was sent
	gone  []string
	next  int
}

// startOnSmallDisk returns nil in the process that only runs the test again.
func startOnSmallDisk(t *testing.T, valueSize int) *fullServer {
	disk := smallDisk(t, "64m")
	if disk == "" {
		return nil
	}
	s := &fullServer{process: newProcess(t), disk: disk, value: strings.Repeat("v", valueSize)}
	s.dir = filepath.Join(disk, "data")
	t.Cleanup(func() {
		if t.Failed() {
			listing, _ := filepath.Glob(filepath.Join(s.dir, "*"))
			log := s.logged()
			t.Log(listing, log[max(len(log)-4000, 0):])
		}
	})
	s.start()
	return s
}

func (s *fullServer) start() {
	s.launch()
	s.c = s.client()
}

// write sets a thousand new keys, and returns how many were accepted.
func (s *fullServer) write(ttl time.Duration) (accepted int) {
	sent := time.Now()
	replies, _ := s.c.Pipelined(s.t.Context(), func(p redis.Pipeliner) error {
		for range 1000 {
			s.next++
			p.Set(s.t.Context(), fmt.Sprint("key:", s.next), s.value, ttl)
		}
		return nil
	})
	for _, reply := range replies {
		if err := reply.Err(); err == nil {
			s.keys = append(s.keys, reply.Args()[1].(string))
			s.sent = append(s.sent, sent)
			accepted++
		} else {
			contains(s.t, err.Error(), noRoom)
		}
	}
	return accepted
}

// fill writes until the server has refused for longer than it needs to trim its files.
func (s *fullServer) fill(ttl time.Duration) {
	for last := time.Now(); time.Since(last) < 2500*time.Millisecond; {
		if s.write(ttl) > 0 {
			last = time.Now()
		} else {
			time.Sleep(50 * time.Millisecond)
		}
	}
	contains(s.t, s.c.Info(s.t.Context(), "persistence").Val(), "aof_last_write_status:err")
	s.t.Logf("full at %d keys", len(s.keys))
}

// takeTheRest gives every free byte of the disk to another program.
func (s *fullServer) takeTheRest() {
	other, err := os.OpenFile(filepath.Join(s.disk, "other"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	disktest.Must(s.t, err)
	for err == nil {
		_, err = other.Write(make([]byte, 64<<10))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		s.t.Fatal(err)
	}
	disktest.Must(s.t, other.Close())
}

// remove deletes the last n keys in pipelines. None may be refused.
func (s *fullServer) remove(n int) {
	for ; n > 0; n -= 100 {
		last := s.keys[len(s.keys)-min(n, 100):]
		_, err := s.c.Pipelined(s.t.Context(), func(p redis.Pipeliner) error {
			for _, key := range last {
				p.Del(s.t.Context(), key)
			}
			return nil
		})
		disktest.Must(s.t, err)
		s.gone = append(s.gone, last...)
		s.keys = s.keys[:len(s.keys)-len(last)]
	}
}

// kill is kill -9, then whatever down does, a start, and a check of all that was acknowledged.
func (s *fullServer) kill(down ...func()) {
	_ = s.signal(syscall.SIGKILL)
	for _, f := range down {
		f()
	}
	s.start()
	s.verify()
}

func (s *fullServer) exist(keys []string) (n int) {
	for some := range slices.Chunk(keys, 10_000) {
		found, err := s.c.Exists(s.t.Context(), some...).Result()
		disktest.Must(s.t, err)
		n += int(found)
	}
	return n
}

func (s *fullServer) verify() {
	s.t.Helper()
	if kept, back, all := s.exist(s.keys), s.exist(s.gone), s.c.DBSize(s.t.Context()).Val(); kept != len(s.keys) || back != 0 || all != int64(kept) {
		s.t.Fatalf("of %d acknowledged keys %d are there, of %d in all, and %d deleted ones are back", len(s.keys), kept, all, back)
	}
}

func (s *fullServer) awaitWrites(after string) {
	began := time.Now()
	eventually(s.t, "writes resume after "+after, func() bool { return s.write(0) == 1000 })
	s.t.Logf("writes resumed %v after %s", time.Since(began).Round(time.Millisecond), after)
	eventually(s.t, "INFO says so", func() bool {
		return strings.Contains(s.c.Info(s.t.Context(), "persistence").Val(), "aof_last_write_status:ok")
	})
}

func TestRealDiskFullOfKeysThatExpire(t *testing.T) {
	s := startOnSmallDisk(t, 500)
	if s == nil {
		return
	}
	const ttl = 15 * time.Second
	s.fill(ttl)
	_ = s.signal(syscall.SIGKILL)
	s.takeTheRest()
	s.start()
	found := s.exist(s.keys)
	expired, _ := slices.BinarySearchFunc(s.sent, time.Now().Add(-ttl), time.Time.Compare)
	if due := len(s.keys) - expired; found < due || due == 0 {
		t.Fatalf("%d keys are there, and %d have yet to expire", found, due)
	}
	eventually(t, "the keys expire", func() bool { return s.c.DBSize(t.Context()).Val() == 0 })
	s.keys = nil
	s.awaitWrites("the last expiry")
	eventually(t, "the disk takes as much again", func() bool { s.write(0); return len(s.keys) > 30_000 })
	s.kill()
}

func TestRealDiskFullOfKeysThatStay(t *testing.T) {
	s := startOnSmallDisk(t, 20)
	if s == nil {
		return
	}
	save := func() { disktest.Must(t, s.c.Save(t.Context()).Err()) }
	s.fill(0)
	s.takeTheRest()
	save()
	s.takeTheRest()
	s.remove(100)
	s.kill(s.takeTheRest)

	// A snapshot that is cut short has drawn on the reserve.
	for _, delay := range []time.Duration{5, 30, 100} {
		s.takeTheRest()
		s.remove(10)
		_ = s.c.BgSave(t.Context()) // one that is under way will do
		time.Sleep(delay * time.Millisecond)
		s.kill()
	}
	disktest.Must(t, s.signal(syscall.SIGTERM))
	s.takeTheRest()
	s.start()
	s.verify()
	save()

	s.remove(len(s.keys) / 2)
	s.awaitWrites("DEL")
	s.fill(0)
	s.takeTheRest()
	disktest.Must(t, s.c.FlushAll(t.Context()).Err())
	s.keys = nil
	s.awaitWrites("FLUSHALL")
	s.kill()
}
