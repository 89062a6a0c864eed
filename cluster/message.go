package cluster

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"seep/cluster/raftlog"
	"seep/cluster/roster"
)

// The first byte of a frame on a link says what it is. An empty frame says
// only that its sender is there.
const (
	frameRaft   = iota + 1 // the group in 2 bytes, then a Raft message
	frameReport            // a report in JSON
	frameFormat            // the format of the frames that follow, in 1 byte; never sent for the first
)

var errMalformed = errors.New("a frame is malformed")

// message is a decoded frame: a Raft message for a group, a report, a format, or none of them.
type message struct {
	group  int
	raft   *pb.Message
	report *report
	format int
}

// appendRaft leaves out the sender and the receiver, which the link implies.
func appendRaft(b []byte, group int, m *pb.Message) []byte {
	b = binary.LittleEndian.AppendUint16(append(b, frameRaft), uint16(group))
	m.From, m.To = nil, nil
	b, _ = proto.MarshalOptions{}.MarshalAppend(b, m) // it has no field that can fail
	return b
}

func appendReport(b []byte, r *report) []byte {
	encoded, _ := json.Marshal(r) // it has no field that can fail
	return append(append(b, frameReport), encoded...)
}

func decodeMessage(frame []byte, from, to roster.ID) (m message, err error) {
	switch {
	case len(frame) == 0:
		return m, nil
	case frame[0] == frameReport:
		m.report = new(report)
		return m, json.Unmarshal(frame[1:], m.report)
	case frame[0] == frameFormat && len(frame) == 2:
		return message{format: int(frame[1])}, nil
	case frame[0] != frameRaft || len(frame) < 3:
		return m, errMalformed
	}
	m.group, m.raft = int(binary.LittleEndian.Uint16(frame[1:])), new(pb.Message)
	if err := proto.Unmarshal(frame[3:], m.raft); err != nil {
		return m, err
	}
	m.raft.From, m.raft.To = new(uint64(from)), new(uint64(to))
	return m, checkRaft(m.raft)
}

// checkRaft refuses what no peer sends, since Raft trusts its input.
func checkRaft(m *pb.Message) error {
	switch m.GetType() {
	case pb.MsgApp, pb.MsgAppResp, pb.MsgHeartbeat, pb.MsgHeartbeatResp, pb.MsgSnap,
		pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgTimeoutNow:
	default:
		return fmt.Errorf("a Raft message has the type %v", m.GetType())
	}
	if m.GetTerm() == 0 || !raftlog.Consecutive(m.Entries) || len(m.Entries) > 0 && m.Entries[0].GetIndex() != m.GetIndex()+1 ||
		(m.GetType() == pb.MsgSnap) != (m.GetSnapshot().GetMetadata().GetIndex() > 0) {
		return errMalformed
	}
	return nil
}
