package persist

import (
	"errors"
	"io/fs"
	"os"

	"seep/persist/wal"
)

// noticeRemovals has a snapshot replace the files that recovery needs, if
// somebody has removed them, as people do when a disk is full. No write fails
// for that reason, so the loss would otherwise show only at the next start.
func (k *Keeper) noticeRemovals() {
	if !k.logged {
		return
	}
	_ = k.journal.fail(k.journal.log.InPlace()) // the journal reports it

	k.mu.Lock()
	newest := k.newest
	k.mu.Unlock()
	if status := k.Status(); newest.cursor == wal.Origin || status.Saving || status.Scheduled {
		return
	}
	if _, err := os.Stat(k.dir.Path(newest.name())); errors.Is(err, fs.ErrNotExist) {
		k.opts.Logger.Warn("the newest snapshot was removed; making another", "file", newest.name())
		k.ScheduleSave()
	}
}
