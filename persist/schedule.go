package persist

import (
	"cmp"
	"slices"
	"time"

	"seep/internal/clock"
	"seep/internal/config"
)

const (
	// minLog is the size below which a log is too quick to replay to be worth a snapshot.
	minLog = 64 << 20
	// maxRetryTicks is the longest wait after a failed snapshot.
	maxRetryTicks = 5
	// maxFallbackRatio is how many times the size of a snapshot the log before it may be, and still be kept.
	maxFallbackRatio = 8
)

// history is what a Manager knows of its snapshots.
type history struct {
	newest       generation
	logStart     int64         // journal.written at newest's cursor
	savedAt      clock.Reading // of the last snapshot, or of the start
	savedChanges uint64        // Store.Changes before the last snapshot began
	savedMemory  int64         // Memory.Used before or after it, whichever was more
	unsaved      uint64        // records replayed at the start, which no snapshot holds yet
	answered     int64         // Manager.asked before the last snapshot began
	saves        int

	triedAt  time.Time // when the last attempt ended
	took     time.Duration
	saveErr  error
	failures int // in a row
}

// Status is the state of persistence, for INFO and LASTSAVE.
type Status struct {
	Changes   uint64 // since the last snapshot
	Saving    bool
	Scheduled bool      // ScheduleSave has yet to be answered
	Saves     int       // since the start
	SavedAt   time.Time // the time of the last snapshot, or of the start
	Took      time.Duration
	SaveErr   error // why the last snapshot failed, if it did
	Failures  int   // snapshots that have failed in a row

	Logged       bool
	LogErr       error // why writes are refused, if they are
	Unlogged     bool  // the log has failed, so the store may hold changes that no file does
	LogSize      int64 // bytes since the last snapshot
	SnapshotSize int64

	// Stalled is how long a file operation has hung, or 0 if none has for [disk.StallThreshold].
	Stalled time.Duration
}

// Status returns the state of persistence. It never waits for the disk.
func (m *Manager) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Status{
		Changes: m.opts.Store.Changes() - m.savedChanges + m.unsaved,
		Saving:  len(m.saving) > 0, Saves: m.saves, SavedAt: m.savedAt.Wall(), Took: m.took,
		SaveErr: cause(m.saveErr), Failures: m.failures,
		Scheduled: m.asked.Load() > m.answered, Logged: m.logged, SnapshotSize: m.newest.size,
	}
	if m.dir != nil {
		s.Stalled = m.dir.Stalled()
	}
	if m.logged {
		written, failure, full := m.journal.health()
		s.LogSize, s.Unlogged, s.LogErr = written-m.logStart, failure != nil, cause(cmp.Or(failure, full))
	}
	return s
}

// maintain keeps space reserved, and starts a snapshot when one is due.
func (m *Manager) maintain() {
	m.maintainSpace()
	if m.due() {
		_ = m.BackgroundSave() // one that is being made already will do
	}
}

func (m *Manager) maintainSpace() {
	m.mu.Lock()
	dir, j, newest := m.dir, m.journal, m.newest
	m.mu.Unlock()
	if dir == nil {
		return
	}
	whole := j.refill()
	if m.logged {
		j.topUp()
	}
	if whole && !j.cramped() || !hasFallback(dir, newest) {
		return
	}
	select {
	case m.saving <- struct{}{}:
		m.regainSpace()
		<-m.saving
	default: // the snapshot that is being made ends with the same
	}
}

func (m *Manager) due() bool {
	status := m.Status()
	m.mu.Lock()
	h := m.history
	m.mu.Unlock()
	if status.Saving || h.failures > 0 && time.Since(h.triedAt) < time.Duration(min(h.failures, maxRetryTicks))*tick {
		return false
	}
	elapsed := time.Duration(m.opts.Clock.Read().Now - h.savedAt.Now)
	scheduled := slices.ContainsFunc(m.opts.Settings.Current().Save, func(rule config.SaveRule) bool {
		return elapsed >= rule.After && status.Changes >= rule.Changes
	})
	return scheduled || status.Scheduled || status.Unlogged || m.logged && m.outgrown(status, h)
}

// outgrown reports whether the files have become large for the data that they hold.
func (m *Manager) outgrown(status Status, h history) bool {
	logSize := status.LogSize
	shrunk := h.savedMemory-m.opts.Memory.Used() > max(minStep, h.savedMemory/64)
	if status.LogErr != nil && (logSize > minStep || shrunk) || m.journal.filledAfter(h.triedAt.Add(-h.took)) {
		return true // a trimmed log, or a snapshot without the keys that have gone, may be all that the full disk needs
	}
	if logSize > max(minLog, 2*h.newest.size) {
		return true
	}
	if h.newest.size > minLog && m.opts.Memory.Used() < h.savedMemory/4 {
		return true // most of what the snapshot holds has expired or been deleted
	}
	if logSize < max(4*minStep, h.newest.size) {
		return false
	}
	// On a small disk, trim while there is still room for the snapshot.
	free, err := m.dir.Free()
	return err == nil && logSize > free/2
}
