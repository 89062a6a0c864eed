package persist_test

import (
	"strings"
	"sync"
	"testing"

	"seep/persist/disk"
)

func TestFrozenDiskIsLoggedAndInfoAnswers(t *testing.T) {
	t.Parallel()
	for name, frozen := range map[string]disk.Op{"write": disk.OpWrite, "sync": disk.OpSync, "idle": disk.OpProbe} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t)
			setHook := r.breakDisk()
			thawed := make(chan struct{})
			thaw := sync.OnceFunc(func() { close(thawed) })
			defer thaw()
			setHook(func(op disk.Op, _ string) error {
				if op == frozen {
					<-thawed
				}
				return nil
			})
			if frozen != disk.OpProbe {
				go r.Client(2).Incr(t.Context(), "n")
			}
			stalls := func() int { return strings.Count(r.Log(), "the disk has stalled") }
			eventually(t, "the stall is logged", func() bool { return strings.Contains(r.Log(), "operation="+string(frozen)) })
			logged := stalls()
			r.wantPart("INFO persistence", "aof_enabled:1")
			thaw()
			eventually(t, "its end is logged", func() bool { return strings.Count(r.Log(), "the disk answers again") >= logged })
		})
	}
}
