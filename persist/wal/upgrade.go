package wal

import (
	"bytes"

	"seep/persist/disk"
)

// Upgrade makes the log one of a newer format, which a build that does not know
// that format refuses. Call it before appending a payload of that format: once
// it returns, no power cut can bring the older stamps back. On a log that has
// the format already, it writes nothing.
//
// The stamps are rewritten in place, each within one sector, so a log on a full
// disk can be upgraded too. Earlier segments keep theirs.
func (l *Log) Upgrade(format uint32) error {
	l.rolling.Lock()
	defer l.rolling.Unlock()
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.format = format
	s := l.active
	stamp, stored := segmentStamp(format, s.id, s.salt).Encode(), make([]byte, disk.StampSize)
	if _, err := s.ReadAt(stored, 0); err != nil || bytes.Equal(stored, stamp) {
		return err
	}
	// The head goes first, so that the segment's stamp shows that both are done.
	if err := l.syncHead(l.head); err != nil {
		return l.fail(err)
	}
	if err := s.Put(stamp, 0); err != nil {
		return l.fail(err)
	}
	return l.fail(s.Sync())
}
