package disk_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

// lines is a log that a test can read while it is written.
type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func TestStallIsReportedAndLoggedOnce(t *testing.T) {
	for _, frozen := range []disk.Op{disk.OpCreate, disk.OpWrite, disk.OpSync, disk.OpRename, disk.OpSyncDir, disk.OpProbe} {
		synctest.Test(t, func(t *testing.T) {
			dir, log, thaw := disktest.Dir(t, nil), make(lines, 100), make(chan struct{})
			dir.Hook = func(op disk.Op, _ string) error {
				if op == frozen {
					<-thaw
				}
				return nil
			}
			dir.Watch(slog.New(slog.NewTextHandler(log, nil)))
			published := make(chan error, 1)
			go func() { published <- dir.Publish("f", func(f *disk.File) error { return f.Put([]byte("x"), 0) }) }()

			time.Sleep(disk.StallThreshold - time.Millisecond)
			if stalled := dir.Stalled(); stalled != 0 || len(log) != 0 {
				t.Errorf("%s: below the threshold, Stalled = %v with %d lines", frozen, stalled, len(log))
			}
			time.Sleep(time.Minute)
			if stalled := dir.Stalled(); stalled < time.Minute || len(log) != 1 || !strings.Contains(<-log, "operation="+string(frozen)) {
				t.Errorf("%s: Stalled = %v, or the log does not say so once", frozen, stalled)
			}
			close(thaw)
			disktest.Must(t, <-published)
			time.Sleep(time.Minute)
			if stalled := dir.Stalled(); stalled != 0 || len(log) != 1 || !strings.Contains(<-log, "answers again") {
				t.Errorf("%s: afterwards Stalled = %v, or the log does not say so once", frozen, stalled)
			}
		})
	}
}
