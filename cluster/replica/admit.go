package replica

import (
	"seep/internal/clock"
	"seep/store"
)

// admitting is a journal that asks [Options.Admit] before it takes a change.
type admitting struct {
	*Journal
	admit func(effects []byte) error
}

// Commit implements store.Journal.
func (a admitting) Commit(at clock.Instant, effects []byte) (store.Position, error) {
	if len(effects) > 0 && a.admit != nil {
		if err := a.admit(effects); err != nil {
			return 0, err
		}
	}
	return a.Journal.Commit(at, effects)
}

// Uncommitted returns the size of the changes that the group has yet to commit.
func (j *Journal) Uncommitted() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return int64(j.backlog + len(j.buf))
}
