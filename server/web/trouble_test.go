package web_test

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"seep/persist/disk"
	"seep/test/clustertest"
	"seep/test/oracle"
)

// startFreezable returns a node whose file operations wait from freeze until thaw.
func startFreezable(t *testing.T, args ...string) (n lone, freeze func() (thaw func())) {
	n = prepare(t, args...)
	var frozen sync.RWMutex
	n.DiskHook = func(disk.Op, string) error {
		frozen.RLock()
		defer frozen.RUnlock()
		return nil
	}
	n.Restart()
	return n, func() func() {
		frozen.Lock()
		thaw := sync.OnceFunc(frozen.Unlock)
		t.Cleanup(thaw)
		return thaw
	}
}

func TestEverythingTellsOfAFrozenDisk(t *testing.T) {
	t.Parallel()
	// A small write waits with no lock. A large one waits for room in the log, and holds its shard meanwhile.
	for name, size := range map[string]int{"a write waits": 1, "a write holds its shard": 4 << 20} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, freeze := startFreezable(t)
			n.do(1, "MCAPTCHA_CACHE.ADD_CAPTCHA", "k", threeLevels)
			n.do(1, "MCAPTCHA_CACHE.ADD_VISITOR", "k")
			writer, operator := oracle.Dial(t, n.Addr, 2), oracle.Dial(t, n.Addr, 2)
			thaw := freeze()
			writer.Send(oracle.Encode("SET", "k", strings.Repeat("x", size)))

			// These begin before the stall is known, and must not wait for its end.
			clustertest.Await(t, "INFO to tell of the stall", func() bool { return operator.Info("disk_stalled_ms") > 0 })
			n.awaitState(unavailable, "the disk does not answer")
			samples := n.metrics()
			if _, hasKeys := samples["seep_keys"]; hasKeys || samples["seep_disk_stalled_seconds"] < disk.StallThreshold.Seconds() {
				t.Errorf("seep_keys is there: %v; seep_disk_stalled_seconds is %v", hasKeys, samples["seep_disk_stalled_seconds"])
			}
			clustertest.Await(t, "the log to tell of the stall", func() bool { return strings.Contains(n.Log(), "the disk has stalled") })

			thaw()
			writer.ExpectNext("OK")
			n.awaitState(http.StatusOK, "ready")
			n.wantMetrics(map[string]float64{"seep_disk_stalled_seconds": 0, "seep_keys": 2})
		})
	}
}

// refuse has some writes refused, on a node whose maxmemory is 1mb, and lets a second pass.
func (n lone) refuse(times int) {
	n.t.Helper()
	if err := n.try(times, "SET", "k", strings.Repeat("x", 2<<20)); err == nil || !strings.HasPrefix(err.Error(), "OOM") {
		n.t.Fatalf("a value larger than maxmemory got %v", err)
	}
	n.Advance(time.Second)
}

func (n lone) awaitLines(text string, want int) {
	n.t.Helper()
	clustertest.Await(n.t, strconv.Itoa(want)+" lines with "+text, func() bool { return strings.Count(n.Log(), text) == want })
}

func (n lone) awaitPressure(want int) {
	n.t.Helper()
	clustertest.Await(n.t, "the pressure to change", func() bool { return n.metrics()["seep_memory_pressure"] == float64(want) })
	if got := oracle.Dial(n.t, n.Addr, 2).Info("memory_pressure"); got != want {
		n.t.Errorf("memory_pressure is %d, want %d", got, want)
	}
	n.want("/readyz", http.StatusOK, "ready")
}

func TestMemoryPressureIsTroubleOnANodeThatStaysReady(t *testing.T) {
	t.Parallel()
	const began, ended = "memory is full", "the memory pressure is over"
	n := start(t, "--maxmemory", "1mb")
	n.awaitPressure(0)

	n.refuse(3)
	n.awaitPressure(1)
	n.awaitLines(began, 1)
	n.wantMetrics(map[string]float64{"seep_oom_refusals_total": 3, "seep_joined_hits_total": 0, "seep_dropped_captcha_keys_total": 0})
	n.want("/status.json", http.StatusOK, `"Pressure":{"Refused":3,`)

	n.do(1, "CONFIG", "RESETSTAT") // it neither ends the pressure nor prolongs it
	n.wantMetrics(map[string]float64{"seep_oom_refusals_total": 0})
	n.Advance(4 * time.Second)
	n.awaitPressure(1)
	n.Advance(time.Second)
	n.awaitPressure(0)
	n.awaitLines(ended+`" refused=3 `, 1)

	// Pressure that comes and goes does not fill the log, and the next lines count all of it.
	for range 3 {
		n.refuse(1)
		n.awaitPressure(1)
		n.Advance(5 * time.Second)
		n.awaitPressure(0)
	}
	n.awaitLines(began, 1)
	n.Advance(time.Minute)
	n.refuse(1)
	n.awaitLines(began, 2)
	n.Advance(5 * time.Second)
	n.awaitLines(ended+`" refused=4 `, 1)
}
