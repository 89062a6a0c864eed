package limits

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"seep/commands/exec"
	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/slot"
	"seep/pocket"
	"seep/store"
)

// A captcha is renamed across slots in steps, which only nodes can send:
//
//	read    returns an image of the old captcha
//	copy    makes the new one from it, and leaves a marker beside that
//	take    deletes the old one, and leaves its last image in a marker there
//	recall  returns that image, to an attempt that finds the old one gone
//	finish  adds the hits that came between the two images, and drops the first marker
//	forget  drops the second
//
// The first marker is how a second attempt tells its own copy from somebody
// else's captcha, and how the late hits are added only once.
var moveSteps = []exec.Row{
	{Name: "move.read", Arity: 2, Flags: exec.Internal | exec.ReadOnly, Keys: exec.OneCounter, Run: readImage},
	{Name: "move.copy", Arity: 4, Flags: exec.Internal | exec.Write, Keys: exec.OneCounter, Run: copyImage},
	{Name: "move.take", Arity: 3, Flags: exec.Internal | exec.Write, Keys: exec.OneCounter, Run: takeImage},
	{Name: "move.recall", Arity: 3, Flags: exec.Internal | exec.ReadOnly, Keys: exec.OneCounter, Run: recallImage},
	{Name: "move.finish", Arity: 4, Flags: exec.Internal | exec.Write, Keys: exec.OneCounter, Run: finishMove},
	{Name: "move.forget", Arity: 3, Flags: exec.Internal | exec.Write, Keys: exec.OneCounter, Run: forgetImage},
}

// markerLife is how long an interrupted rename can be completed.
const markerLife = 24 * time.Hour

var errBadImage = errors.New("the image of a captcha is malformed")

// moveCaptcha is RENAME_CAPTCHA across slots.
func moveCaptcha(remote exec.Remote, request resp.Request, w *resp.Writer) error {
	from, to := request[1], request[2]
	step := func(name string, args ...[]byte) ([]byte, error) {
		reply, err := remote.Ask(slot.Of(args[0]), append(resp.RequestOf(name), args...))
		return reply.Bulk(), err
	}
	last, err := step("move.read", from)
	if err != nil {
		return err
	}
	if len(last) > 0 {
		if _, err := step("move.copy", to, from, last); err != nil {
			return err
		}
		last, err = step("move.take", from, to)
	} else {
		last, err = step("move.recall", from, to)
	}
	if err == nil {
		_, err = step("move.finish", to, from, last)
	}
	if err != nil {
		return errcode.Uncertain.Errorf("the captcha may have both names; send the command again to finish it: %s", resp.ErrorText(err))
	}
	if len(last) > 0 {
		_, _ = step("move.forget", from, to) // the rename is done, and the marker expires anyway
	}
	return w.OK()
}

// image is a captcha at a moment. Its instants are in the time of the group that it comes from.
type image struct {
	now, deadline int64
	counter       pocket.Counter
}

const imageHeader = 16

func (im image) encode() []byte {
	le := binary.LittleEndian
	return append(le.AppendUint64(le.AppendUint64(nil, uint64(im.now)), uint64(im.deadline)), im.counter...)
}

func decodeImage(data []byte) (im image, ok bool) {
	if len(data) < imageHeader {
		return image{}, false
	}
	le := binary.LittleEndian
	im = image{int64(le.Uint64(data)), int64(le.Uint64(data[8:])), bytes.Clone(data[imageHeader:])}
	return im, im.counter.Valid() && len(im.counter.Label()) > 0
}

func readImage(c *exec.Call) error {
	if captchaAt(c.Key(0)) == nil {
		return c.Reply.Null()
	}
	return c.Reply.Bulk(currentImage(c))
}

func currentImage(c *exec.Call) []byte {
	counter, _ := c.Key(0).Counter(store.Counter)
	return image{c.Tx.Millis(), c.Key(0).Deadline(), counter}.encode()
}

// markerKey returns the key of a rename's marker in the slot that the step runs on.
func markerKey(c *exec.Call, from, to []byte) *store.Key {
	return c.Tx.Key(c.DB(), fmt.Appendf(nil, "mcap:renaming::{%s}%d:%s:%s", slot.Tag(c.Key(0).Slot()), len(to), to, from))
}

func takeImage(c *exec.Call) error {
	if captchaAt(c.Key(0)) == nil {
		return recallImage(c)
	}
	last := currentImage(c)
	c.Key(0).Delete()
	markerKey(c, c.Arg(0), c.Arg(1)).Set(store.String, last, c.Tx.Millis()+markerLife.Milliseconds())
	return c.Reply.Bulk(last)
}

func recallImage(c *exec.Call) error {
	last, _ := markerKey(c, c.Arg(0), c.Arg(1)).Get(store.String)
	return c.Reply.Bulk(last)
}

func forgetImage(c *exec.Call) error {
	markerKey(c, c.Arg(0), c.Arg(1)).Delete()
	return c.Reply.OK()
}

// findCopy returns the key of the first marker, and what that holds if the captcha is still the copy:
// the image that it was made from, and how far its group's time is ahead of the image's.
func findCopy(c *exec.Call) (marker *store.Key, copied image, shift int64, ok bool) {
	marker = markerKey(c, c.Arg(1), c.Arg(0))
	if held, _ := marker.Get(store.String); len(held) > 8 {
		shift = int64(binary.LittleEndian.Uint64(held))
		copied, ok = decodeImage(held[8:])
	}
	return marker, copied, shift, ok && bytes.Equal(captchaAt(c.Key(0)), copied.counter.Label())
}

func copyImage(c *exec.Call) error {
	im, ok := decodeImage(c.Arg(2))
	marker, copied, _, isCopy := findCopy(c)
	switch {
	case !ok:
		return errBadImage
	case isCopy && bytes.Equal(im.counter.Label(), copied.counter.Label()):
		return c.Reply.OK()
	case c.Key(0).Exists():
		return errCaptchaExists(c.Arg(0))
	}
	now := c.Tx.Millis()
	shift := now - im.now
	marker.Set(store.String, append(binary.LittleEndian.AppendUint64(nil, uint64(shift)), c.Arg(2)...), now+markerLife.Milliseconds())
	if im.deadline != 0 {
		im.deadline += shift
	}
	empty := pocket.WithLabel(nil, im.counter.Label())
	return storeCopy(c, addHits(empty, im.counter, empty, shift, now), im.deadline)
}

func finishMove(c *exec.Call) error {
	marker, copied, shift, isCopy := findCopy(c)
	marker.Delete()
	last, taken := decodeImage(c.Arg(2))
	// An image from before the copy was left by an earlier rename.
	if !isCopy || !taken || last.now < copied.now {
		return c.Reply.OK()
	}
	counter, _ := c.Key(0).Counter(store.Counter)
	return storeCopy(c, addHits(counter, last.counter, copied.counter, shift, c.Tx.Millis()), c.Key(0).Deadline())
}

// addHits returns a copy of counter with the hits that are in from and not in
// less, each later by shift. It leaves out those that have leaked by now.
func addHits(counter, from, less pocket.Counter, shift, now int64) pocket.Counter {
	counter = bytes.Clone(counter)
	for i := range from.Len() {
		at, amount := from.Decrement(i)
		amount -= less.Amount(at)
		if amount > 0 && at+shift > now {
			edit := counter.Add(min(at+shift, pocket.MaxInstant), amount, nil)
			counter = slices.Replace(counter, edit.Offset, edit.Offset+edit.Cut, edit.Insert...)
		}
	}
	return counter
}

func storeCopy(c *exec.Call, counter pocket.Counter, deadline int64) error {
	if !counter.Valid() || deadline < 0 {
		return errBadImage
	}
	c.Key(0).Set(store.Counter, counter, deadline)
	return c.Reply.OK()
}
