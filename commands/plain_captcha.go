package commands

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"seep/cluster/relay"
	"seep/internal/errcode"
	"seep/internal/resp"
	"seep/internal/slot"
	"seep/pocket"
	"seep/store"
)

// A captcha is renamed across slots in steps, which only deputies know:
//
//	read    returns an image of the old captcha
//	copy    makes the new one from it, and leaves a note beside that
//	take    deletes the old one, and leaves its last image in a note there
//	recall  returns that image, to an attempt that finds the old one gone
//	finish  adds the hits that came between the two images, and drops the first note
//	forget  drops the second
//
// The first note is how a second attempt tells its own copy from somebody
// else's captcha, and how the late hits are added only once.
var moveSteps = []command{
	{name: "move.read", arity: 2, keys: oneCounter, run: readImage},
	{name: "move.copy", arity: 4, keys: oneCounter, run: copyImage},
	{name: "move.take", arity: 3, keys: oneCounter, run: takeImage},
	{name: "move.recall", arity: 3, keys: oneCounter, run: recallImage},
	{name: "move.finish", arity: 4, keys: oneCounter, run: finishMove},
	{name: "move.forget", arity: 3, keys: oneCounter, run: forgetImage},
}

// noteLife is how long an interrupted rename can be completed.
const noteLife = 24 * time.Hour

var errBadImage = errors.New("the image of a captcha is malformed")

func moveStep(name []byte) *command {
	for _, step := range moveSteps {
		if string(name) == step.name {
			step.fullName, step.words = step.name, 1
			return &step
		}
	}
	return nil
}

// moveCaptcha is RENAME_CAPTCHA across slots.
func (p *plain) moveCaptcha(c *Call) error {
	from, to := c.Arg(0), c.Arg(1)
	step := func(name string, args ...[]byte) ([]byte, error) {
		reads := name == "move.read" || name == "move.recall"
		reply := p.ask(p.errand(slot.Of(args[0]), append(requestOf(name), args...)), reads, relay.Watch{})
		err := reply.Err()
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
		_, _ = step("move.forget", from, to) // the rename is done, and the note expires anyway
	}
	return c.Reply.OK()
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

func readImage(c *Call) error {
	if captchaAt(c.Key(0)) == nil {
		return c.Reply.Null()
	}
	return c.Reply.Bulk(currentImage(c))
}

func currentImage(c *Call) []byte {
	counter, _ := c.Key(0).Counter(store.Counter)
	return image{c.Tx.Millis(), c.Key(0).Deadline(), counter}.encode()
}

// noteKey returns the key of a rename's note in the slot that the step runs on.
func noteKey(c *Call, from, to []byte) *store.Key {
	return c.Tx.Key(c.session.db, fmt.Appendf(nil, "mcap:renaming::{%s}%d:%s:%s", slot.Tag(c.Key(0).Slot()), len(to), to, from))
}

func takeImage(c *Call) error {
	if captchaAt(c.Key(0)) == nil {
		return recallImage(c)
	}
	last := currentImage(c)
	c.Key(0).Delete()
	noteKey(c, c.Arg(0), c.Arg(1)).Set(store.String, last, c.Tx.Millis()+noteLife.Milliseconds())
	return c.Reply.Bulk(last)
}

func recallImage(c *Call) error {
	last, _ := noteKey(c, c.Arg(0), c.Arg(1)).Get(store.String)
	return c.Reply.Bulk(last)
}

func forgetImage(c *Call) error {
	noteKey(c, c.Arg(0), c.Arg(1)).Delete()
	return c.Reply.OK()
}

// moveNote returns the key of the first note, and what that holds if the captcha is still the copy:
// the image that it was made from, and how far its group's time is ahead of the image's.
func moveNote(c *Call) (note *store.Key, copied image, shift int64, ok bool) {
	note = noteKey(c, c.Arg(1), c.Arg(0))
	if held, _ := note.Get(store.String); len(held) > 8 {
		shift = int64(binary.LittleEndian.Uint64(held))
		copied, ok = decodeImage(held[8:])
	}
	return note, copied, shift, ok && bytes.Equal(captchaAt(c.Key(0)), copied.counter.Label())
}

func copyImage(c *Call) error {
	im, ok := decodeImage(c.Arg(2))
	note, copied, _, isCopy := moveNote(c)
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
	note.Set(store.String, append(binary.LittleEndian.AppendUint64(nil, uint64(shift)), c.Arg(2)...), now+noteLife.Milliseconds())
	if im.deadline != 0 {
		im.deadline += shift
	}
	empty := pocket.WithLabel(nil, im.counter.Label())
	return storeCopy(c, addHits(empty, im.counter, empty, shift, now), im.deadline)
}

func finishMove(c *Call) error {
	note, copied, shift, isCopy := moveNote(c)
	note.Delete()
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
		if amount -= less.Amount(at); amount > 0 && at+shift > now {
			edit := counter.Add(min(at+shift, pocket.MaxInstant), amount, nil)
			counter = slices.Replace(counter, edit.Offset, edit.Offset+edit.Cut, edit.Insert...)
		}
	}
	return counter
}

func storeCopy(c *Call, counter pocket.Counter, deadline int64) error {
	if !counter.Valid() || deadline < 0 {
		return errBadImage
	}
	c.Key(0).Set(store.Counter, counter, deadline)
	return c.Reply.OK()
}
