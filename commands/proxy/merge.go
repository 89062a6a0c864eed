package proxy

import (
	"cmp"

	"seep/commands/exec"
	"seep/internal/errcode"
	"seep/internal/resp"
)

// merger makes one reply of those to the parts of a request.
type merger struct {
	parts    int
	last     resp.Reply
	sum      int64 // of integers, or of the lengths of arrays
	elements []byte
	err      error // the first
	changed  bool  // a part has run, or may have
}

// add takes the next part. The limit is a [resp.Writer.Max].
func (m *merger) add(how exec.Merge, part resp.Reply, limit int) {
	m.parts++
	m.last = part
	err := part.Err()
	m.changed = m.changed || err == nil || errcode.Of(err) == errcode.Uncertain
	if len(m.elements)+len(part) > min(cmp.Or(limit, resp.MaxReply), resp.MaxReply) {
		err = resp.ErrReplyTooBig
	}
	m.err = cmp.Or(m.err, err)
	switch {
	case m.err != nil:
	case how == exec.Sum:
		m.sum += part.Int()
	case how == exec.Join:
		m.sum += int64(part.Array())
		m.elements = append(m.elements, part...)
	}
}

// finish returns the whole, and leaves the merger ready for the next.
func (m *merger) finish(row *exec.Row) []byte {
	var w resp.Writer
	switch {
	case m.err != nil && row.Is(exec.Write) && m.changed:
		w.Error(errcode.Uncertain.New("the command may have taken effect for only some of the keys: " + resp.ErrorText(m.err)))
	case m.err != nil:
		w.Error(m.err)
	case row.Merge == exec.Sum:
		w.Int(m.sum)
	case row.Merge == exec.Join:
		w.Array(int(m.sum))
		w.Buf = append(w.Buf, m.elements...)
	default:
		w.Buf = m.last
	}
	*m = merger{}
	return w.Buf
}
