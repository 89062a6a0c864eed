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
	"seep/internal/clock"
)

// The first byte of a frame on a link says what it is. An empty frame says
// only that its sender is there.
const (
	frameRaft   = iota + 1 // the group in 2 bytes, then a Raft message
	frameReport            // a report in JSON
	frameFormat            // the format of the frames that follow, in 1 byte; never sent for the first

	// From probeFormat on. Each has the group in 2 bytes, then its fields in 8 bytes each.
	frameProbe   // a probe
	frameAnswer  // a probe that is answered
	frameReading // a reading
)

var errMalformed = errors.New("a frame is malformed")

// message is a decoded frame. At most one of the fields after group is set.
type message struct {
	group   int // that raft, probe, answer or reading is for
	raft    *pb.Message
	probe   *probe
	answer  *probe
	reading *reading
	report  *report
	format  int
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

func appendProbe(b []byte, kind byte, group int, p probe) []byte {
	return appendFields(b, kind, group, p.term, p.number, uint64(p.seen))
}

func appendReading(b []byte, group int, r reading) []byte {
	return appendFields(b, frameReading, group, r.term, uint64(r.now), uint64(r.wall), uint64(r.seen))
}

func appendFields(b []byte, kind byte, group int, fields ...uint64) []byte {
	b = binary.LittleEndian.AppendUint16(append(b, kind), uint16(group))
	for _, field := range fields {
		b = binary.LittleEndian.AppendUint64(b, field)
	}
	return b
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
	case len(frame) < 3:
		return m, errMalformed
	}
	kind, body := frame[0], frame[3:]
	field := func(n int) uint64 { return binary.LittleEndian.Uint64(body[8*n:]) }
	m.group = int(binary.LittleEndian.Uint16(frame[1:]))
	switch {
	case kind == frameRaft:
		m.raft, err = decodeRaft(body, from, to)
	case kind == frameProbe && len(body) == 3*8:
		m.probe = &probe{term: field(0), number: field(1), seen: clock.Instant(field(2))}
	case kind == frameAnswer && len(body) == 3*8:
		m.answer = &probe{term: field(0), number: field(1)}
	case kind == frameReading && len(body) == 4*8:
		m.reading = &reading{term: field(0), now: clock.Instant(field(1)), wall: clock.Instant(field(2)), seen: clock.Instant(field(3))}
	default:
		err = errMalformed
	}
	return m, err
}

func decodeRaft(body []byte, from, to roster.ID) (*pb.Message, error) {
	m := new(pb.Message)
	if err := proto.Unmarshal(body, m); err != nil {
		return nil, err
	}
	m.From, m.To = new(uint64(from)), new(uint64(to))
	return m, checkRaft(m)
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
