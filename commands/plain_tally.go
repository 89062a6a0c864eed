package commands

import (
	"cmp"

	"seep/internal/errcode"
	"seep/internal/resp"
)

// tally adds up the replies to the parts of a request: integers are summed,
// and arrays joined.
type tally struct {
	parts    int
	last     resp.Reply
	sum      int64 // of integers, or of the lengths of arrays
	elements []byte
	err      error // the first
	changed  bool  // a part has run, or may have
}

// add takes the next part. The limit is a [resp.Writer.Max].
func (t *tally) add(part resp.Reply, limit int) {
	t.parts++
	err := part.Err()
	t.changed = t.changed || err == nil || errcode.Of(err) == errcode.Uncertain
	if len(t.elements)+len(part) > min(cmp.Or(limit, resp.MaxReply), resp.MaxReply) {
		err = resp.ErrReplyTooBig
	}
	switch t.last, t.err = part, cmp.Or(t.err, err); {
	case t.err != nil:
	case part.Is(':'):
		t.sum += part.Int()
	case part.Is('*'):
		t.sum += int64(part.Array())
		t.elements = append(t.elements, part...)
	}
}

// reply returns the whole.
func (t *tally) reply(writes bool) []byte {
	var w resp.Writer
	switch {
	case t.err != nil && writes && t.changed:
		w.Error(errcode.Uncertain.New("the command may have taken effect for only some of the keys: " + resp.ErrorText(t.err)))
	case t.err != nil:
		w.Error(t.err)
	case t.last.Is(':'):
		w.Int(t.sum)
	case t.last.Is('*'):
		w.Array(int(t.sum))
		w.Buf = append(w.Buf, t.elements...)
	default:
		return t.last
	}
	return w.Buf
}
