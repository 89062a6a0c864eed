package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"seep/commands/exec"
	"seep/commands/session"
	"seep/internal/resp"
)

// A caller does for one session what a connection would.
type caller struct {
	session *session.Session
	parser  resp.Parser
	names   []string
	batches [][]byte // one INCR for each name
}

// newCaller makes the keys from first up to end, with one hit each.
func newCaller(sessions *session.Registry, first, end, pipeline int) (*caller, error) {
	opened, err := sessions.Open(session.Peer{Remote: new(net.TCPAddr), Local: new(net.TCPAddr), Nearby: true, HangUp: func() {}}, exec.Lone)
	if err != nil {
		return nil, err
	}
	c := &caller{session: opened, parser: resp.Parser{MaxBulk: math.MaxInt32}}
	for i := first; i < end; i++ {
		c.names = append(c.names, fmt.Sprintf("rate:client:%012d", i))
	}
	for names := range slices.Chunk(c.names, pipeline) {
		var batch resp.Writer
		for _, name := range names {
			batch.Strings("INCR", name)
		}
		c.batches = append(c.batches, batch.Buf)
	}
	_, err = c.hitUntil(time.Time{})
	return c, err
}

// hitUntil goes over its keys again and again, at least once, and returns the number of hits.
func (c *caller) hitUntil(end time.Time) (hits int, err error) {
	for hits == 0 || time.Now().Before(end) {
		for _, batch := range c.batches {
			if _, err := c.run(batch); err != nil {
				return hits, err
			}
		}
		hits += len(c.names)
	}
	return hits, nil
}

// run answers a batch, once the log has its changes.
func (c *caller) run(batch []byte) (replies []byte, err error) {
	for len(batch) > 0 {
		requests, size, err := c.parser.Parse(batch)
		if size == 0 {
			return nil, cmp.Or(err, io.ErrUnexpectedEOF)
		}
		if left := c.session.Pipeline(requests); len(left) > 0 {
			return nil, errors.New("the replies do not fit in one batch")
		}
		batch = batch[size:]
	}
	// The replies are counts, so a minus sign starts an error.
	if replies = c.session.Replies(); bytes.IndexByte(replies, '-') >= 0 {
		return nil, fmt.Errorf("the node replied %q", replies)
	}
	return replies, nil
}

// verify checks that each key holds its first hit and its share of the others.
func (c *caller) verify(hits int) error {
	var want resp.Writer
	want.BulkString(strconv.Itoa(1 + hits/len(c.names)))
	for _, name := range c.names {
		if got, err := c.run([]byte("GET " + name + "\r\n")); err != nil || !bytes.Equal(got, want.Buf) {
			return cmp.Or(err, fmt.Errorf("%s holds %q, want %q", name, got, want.Buf))
		}
	}
	return nil
}
