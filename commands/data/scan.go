package data

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"seep/commands/budget"
	"seep/commands/exec"
	"seep/commands/parse"
	"seep/internal/glob"
	"seep/internal/resp"
	"seep/store"
)

// scanOptions say which keys a scan returns, and how many it looks at.
type scanOptions struct {
	pattern, kind []byte // nil for any
	count         int
	noValues      bool
}

// parse reads the options for a scan of a kind of collection, or of keys if that is [store.None].
func (o *scanOptions) parse(args [][]byte, of store.Kind) error {
	for o.count = 10; len(args) > 0; {
		switch {
		case parse.Is(args[0], "novalues") && of != store.Hash:
			return errors.New("NOVALUES option can only be used in HSCAN")
		case parse.Is(args[0], "novalues"):
			o.noValues, args = true, args[1:]
			continue
		case len(args) < 2:
			return parse.ErrSyntax
		case parse.Is(args[0], "match"):
			o.pattern = args[1]
		case parse.Is(args[0], "type") && of == store.None:
			o.kind = args[1]
		case parse.Is(args[0], "count"):
			n, err := parse.Int(args[1])
			if err != nil {
				return err
			}
			if n < 1 {
				return parse.ErrSyntax
			}
			o.count = int(n)
		default:
			return parse.ErrSyntax
		}
		args = args[2:]
	}
	return nil
}

// matches reports whether a name is one that the scan returns.
func (o *scanOptions) matches(c *exec.Call, name string) (bool, error) {
	if o.pattern == nil {
		return true, nil
	}
	return glob.Pattern{Text: o.pattern, Work: c.Work}.Match(name)
}

// parseCursor is as lenient as C's strtoull, with which Redis reads a cursor.
func parseCursor(arg []byte) (uint64, error) {
	digits, negative := bytes.CutPrefix(parse.SkipSpace(arg), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	cursor, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil || negative && cursor != 0 {
		return 0, errors.New("invalid cursor")
	}
	return cursor, nil
}

// scanKeys returns matching keys from the cursor on, and where to go on, or 0.
func scanKeys(c *exec.Call, cursor store.Cursor, o scanOptions) (names []string, next store.Cursor, err error) {
	// Patterns can be slow, so they are matched with no shard held.
	const perVisit, perName = 1024, 32
	var seen []string
	memory, held := c.Memory(), 0
	for left := o.count; left > 0 && cursor < store.End; {
		from := cursor
		seen, cursor = seen[:0], from.NextShard() // in case another node serves this one
		err = c.InShard(from.Shard(), func() {
			seen = seen[:0]
			cursor = c.Tx.Scan(c.DB(), from, min(left, perVisit), func(name []byte, kind store.Kind) {
				left--
				if o.kind == nil || parse.Is(o.kind, kind.String()) {
					seen = append(seen, string(name))
				}
			})
		})
		if err != nil {
			return nil, 0, err
		}
		for _, name := range seen {
			ok, err := o.matches(c, name)
			if ok {
				names = append(names, name)
				held += perName + len(name)
			}
			if err = cmp.Or(err, memory.Hold(budget.Keys, held)); err != nil {
				return nil, 0, err
			}
		}
	}
	if cursor >= store.End {
		cursor = 0
	}
	return names, cursor, nil
}

func listKeys(c *exec.Call) error {
	names, _, err := scanKeys(c, 0, scanOptions{pattern: c.Arg(0), count: math.MaxInt})
	if err != nil {
		return err
	}
	return c.Reply.Strings(names...)
}

func scan(c *exec.Call) error {
	cursor, err := parseCursor(c.Arg(0))
	if err != nil {
		return err
	}
	var o scanOptions
	if err := o.parse(c.Args[1:], store.None); err != nil {
		return err
	}
	names, next, err := scanKeys(c, store.Cursor(cursor), o)
	if err != nil {
		return err
	}
	return writeScan(c.Reply, uint64(next), names)
}

// scanGroups is SCAN over a cluster. It goes from group to group until it has
// found enough, or one has more to look at.
func scanGroups(remote exec.Remote, request resp.Request, w *resp.Writer) error {
	from, err := parseCursor(request[1])
	var o scanOptions
	if err := cmp.Or(err, o.parse(request[2:], store.None)); err != nil {
		return err
	}
	request = slices.Clone(request)
	var names []string
	cursor := store.Cursor(from)
	for cursor < store.End && len(names) < o.count {
		slot := cursor.Shard() * store.SlotsPerShard
		request[1] = strconv.AppendUint(nil, uint64(cursor), 10)
		reply, err := remote.Ask(slot, request)
		if err != nil {
			return err
		}
		reply.Array()
		next, err := parseCursor(reply.Bulk())
		if err != nil {
			return err
		}
		for range reply.Array() {
			names = append(names, string(reply.Bulk()))
		}
		if next != 0 {
			return writeScan(w, next, names)
		}
		cursor = store.ShardStart(remote.GroupEnd(slot) / store.SlotsPerShard)
	}
	if cursor >= store.End {
		cursor = 0
	}
	return writeScan(w, uint64(cursor), names)
}

func writeScan(w *resp.Writer, next uint64, found []string) error {
	w.Array(2)
	w.BulkString(strconv.FormatUint(next, 10))
	return w.Strings(found...)
}
