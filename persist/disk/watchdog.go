package disk

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// StallThreshold is how long a file operation may take before the disk counts
// as frozen.
const StallThreshold = 3 * time.Second

// checksPerThreshold is how often Watch looks at the disk in each StallThreshold.
const checksPerThreshold = 6

// operation is a file operation in progress.
type operation struct {
	id    uint64
	op    Op
	name  string
	began time.Duration // since watchdog.epoch
}

// watchdog knows which file operations are in progress.
type watchdog struct {
	epoch time.Time // a time since this is cheaper to take than time.Now

	mu      sync.Mutex  // never held during an operation or a line of the server's log
	running []operation // oldest first
	begun   uint64
	wrote   bool // a write has begun since the last call of idle

	start   sync.Once
	ctx     context.Context // ends the workers
	stop    context.CancelFunc
	workers sync.WaitGroup
}

// begin records the start of an operation, and returns the argument for end.
func (w *watchdog) begin(op Op, name string) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.begun++
	w.wrote = w.wrote || op == OpWrite
	w.running = append(w.running, operation{id: w.begun, op: op, name: name, began: time.Since(w.epoch)})
	return w.begun
}

func (w *watchdog) end(id uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(o operation) bool { return o.id == id })
}

// stalled returns the oldest operation and its age if that is past StallThreshold, and else 0.
func (w *watchdog) stalled() (operation, time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) > 0 {
		if age := time.Since(w.epoch) - w.running[0].began; age >= StallThreshold {
			return w.running[0], age
		}
	}
	return operation{}, 0
}

// idle reports whether no write has begun since the last call.
func (w *watchdog) idle() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	wrote := w.wrote
	w.wrote = false
	return !wrote
}

// every calls f at an interval until the directory is closed.
func (w *watchdog) every(interval time.Duration, f func()) {
	w.workers.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-w.ctx.Done():
				return
			case <-ticker.C:
				f()
			}
		}
	})
}

// Stalled returns how long the oldest file operation has been in progress, or 0
// if that is less than StallThreshold. It never waits for the disk.
func (d *Dir) Stalled() time.Duration {
	_, age := d.watchdog.stalled()
	return age
}

// Watch logs the start and the end of each stall until Close, and probes a disk
// that nothing else uses. Only the first call has an effect.
func (d *Dir) Watch(logger *slog.Logger) {
	d.watchdog.start.Do(func() {
		d.logStalls(logger)
		d.probeWhenIdle()
	})
}

func (d *Dir) logStalls(logger *slog.Logger) {
	var began time.Time // zero unless the disk is stalled
	d.watchdog.every(StallThreshold/checksPerThreshold, func() {
		switch oldest, age := d.watchdog.stalled(); {
		case age > 0 && began.IsZero():
			began = time.Now().Add(-age)
			logger.Error("the disk has stalled; commands that need it wait",
				"operation", string(oldest.op), "path", d.Path(oldest.name), "waited", age.Round(time.Millisecond))
		case age == 0 && !began.IsZero():
			logger.Info("the disk answers again", "stalled", time.Since(began).Round(time.Millisecond))
			began = time.Time{}
		}
	})
}

// probeWhenIdle sets the directory's time of access. That waits for a frozen
// file system or a lost NFS server as a write would, but forces nothing to the device.
func (d *Dir) probeWhenIdle() {
	d.watchdog.every(StallThreshold/3, func() {
		if d.watchdog.idle() {
			// Only the time that it takes matters. Real operations report their own errors.
			_ = d.do(OpProbe, "", func() error { return os.Chtimes(d.path, time.Now(), time.Time{}) })
		}
	})
}
