// Package transport carries frames between the nodes of a cluster.
//
// Nothing but a fixed-size greeting is read from a connection until its other
// end has proved that it knows the secret. A frame is bounded in size and
// checksummed; what it holds is the caller's business. No read or write waits
// for ever, and no queue grows with a peer that is slow or gone.
package transport

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// MaxFrame is the size of the largest payload.
	MaxFrame = 4 << 20

	headerSize = 8 // the payload's length, then its CRC32C
	readBuffer = 64 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// AppendFrame appends to dst a frame whose payload is what fill appends.
func AppendFrame(dst []byte, fill func([]byte) []byte) []byte {
	start := len(dst)
	dst = fill(append(dst, make([]byte, headerSize)...))
	payload := dst[start+headerSize:]
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(dst[start+4:], crc32.Checksum(payload, castagnoli))
	return dst
}

// Conn is a connection whose other end knows the secret. One goroutine may
// read from it while another writes.
type Conn struct {
	// Timeout bounds the wait for each frame, in either direction.
	Timeout time.Duration

	conn    net.Conn
	in      *bufio.Reader
	payload []byte

	responses atomic.Uint64 // pieces and pongs that have arrived
}

func newConn(conn net.Conn, timeout time.Duration) *Conn {
	return &Conn{Timeout: timeout, conn: conn, in: bufio.NewReaderSize(conn, readBuffer)}
}

// Read returns the payload of the next frame, which is good until the next call.
func (c *Conn) Read() ([]byte, error) {
	if !c.More() {
		if err := c.conn.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
			return nil, err
		}
	}
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	size, sum := binary.LittleEndian.Uint32(header), binary.LittleEndian.Uint32(header[4:])
	if size > MaxFrame {
		return nil, fmt.Errorf("a frame of %d bytes is larger than any that a node sends", size)
	}
	_, _ = c.in.Discard(headerSize) // it has been peeked at
	c.payload = slices.Grow(c.payload[:0], int(size))[:size]
	if _, err := io.ReadFull(c.in, c.payload); err != nil {
		return nil, err
	}
	if crc32.Checksum(c.payload, castagnoli) != sum {
		return nil, errors.New("a frame fails its checksum")
	}
	return c.payload, nil
}

// More reports whether a whole frame has arrived that Read has yet to return.
func (c *Conn) More() bool {
	if c.in.Buffered() < headerSize {
		return false
	}
	header, _ := c.in.Peek(headerSize)
	return int64(c.in.Buffered()-headerSize) >= int64(binary.LittleEndian.Uint32(header))
}

// Write sends one frame.
func (c *Conn) Write(payload []byte) error {
	return c.send(AppendFrame(nil, func(b []byte) []byte { return append(b, payload...) }))
}

func (c *Conn) send(frames []byte) error {
	for piece := range slices.Chunk(frames, MaxFrame) {
		if err := c.conn.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
			return err
		}
		if _, err := c.conn.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the connection, and any Read or Write that waits on it.
func (c *Conn) Close() { c.conn.Close() }
