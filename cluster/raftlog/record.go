package raftlog

import (
	"encoding/binary"
	"errors"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// recordHeader is the size of what precedes an update's Raft message, which
// has fields for the rest of it:
//
//	2 bytes  group
//	1        1 for a reset, else 0
//	8        offset
//	4        size of the message
const recordHeader = 15

var errMalformed = errors.New("it passes its checksum but cannot be decoded")

func appendRecord(b []byte, u *Update) ([]byte, error) {
	var reset byte
	if u.Reset {
		reset = 1
	}
	b = append(binary.LittleEndian.AppendUint16(b, uint16(u.Group)), reset)
	b = append(binary.LittleEndian.AppendUint64(b, uint64(u.State.Offset)), 0, 0, 0, 0)
	start := len(b)
	b, err := proto.MarshalOptions{}.MarshalAppend(b, &pb.Message{
		Term: &u.State.Term, Vote: &u.State.Vote, Commit: &u.State.Commit, Snapshot: u.Base, Entries: u.Entries,
	})
	if err == nil {
		binary.LittleEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	}
	return b, err
}

// cutRecord decodes the first record of a frame.
func cutRecord(b []byte) (u Update, rest []byte, err error) {
	if len(b) < recordHeader {
		return u, nil, errMalformed
	}
	size, body := binary.LittleEndian.Uint32(b[11:]), b[recordHeader:]
	var m pb.Message
	if int64(size) > int64(len(body)) || proto.Unmarshal(body[:size], &m) != nil || !Consecutive(m.Entries) {
		return u, nil, errMalformed
	}
	return Update{
		Group: int(binary.LittleEndian.Uint16(b)), Reset: b[2] != 0, Base: m.Snapshot, Entries: m.Entries,
		State: State{Term: m.GetTerm(), Vote: m.GetVote(), Commit: m.GetCommit(), Offset: time.Duration(binary.LittleEndian.Uint64(b[3:]))},
	}, body[size:], nil
}

// Consecutive reports whether entries that came from outside could be part of a log.
func Consecutive(entries []*pb.Entry) bool {
	for i, e := range entries {
		if e.GetIndex() == 0 || e.GetIndex() != entries[0].GetIndex()+uint64(i) {
			return false
		}
	}
	return true
}
