package oracle

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"syscall"
)

// hungUp reports whether the server closed the connection. Closing with input unread sends a reset.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// readReply parses one reply. It is strict, since a sloppy frame is a fault that tests must see.
func readReply(r *bufio.Reader) (Reply, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return Reply{}, err
	}
	header, ok := strings.CutSuffix(line, "\r\n")
	if !ok || header == "" {
		return Reply{}, fmt.Errorf("malformed line %q", line)
	}
	switch header {
	case "_", "$-1":
		return Reply{Kind: Null}, nil
	case "*-1":
		return Reply{Kind: NullArray}, nil
	}

	kind, text := Kind(header[0]), header[1:]
	switch kind {
	case Status, Error, Integer, Double, Bool, BigNumber:
		return Reply{Kind: kind, Text: text}, nil
	case Bulk, Verbatim, Array, Set, Push, Map:
		length, err := strconv.ParseUint(text, 10, 30)
		if err != nil {
			return Reply{}, fmt.Errorf("bad length in %q", line)
		}
		if kind == Bulk || kind == Verbatim {
			return readString(r, kind, int(length))
		}
		return readItems(r, kind, int(length))
	default:
		return Reply{}, fmt.Errorf("unknown type in %q", line)
	}
}

func readString(r *bufio.Reader, kind Kind, length int) (Reply, error) {
	var body strings.Builder
	if _, err := io.CopyN(&body, r, int64(length)+2); err != nil {
		return Reply{}, err
	}
	text, ok := strings.CutSuffix(body.String(), "\r\n")
	if !ok {
		return Reply{}, fmt.Errorf("string %.80q does not end after %d bytes", text, length)
	}
	return Reply{Kind: kind, Text: text}, nil
}

func readItems(r *bufio.Reader, kind Kind, length int) (Reply, error) {
	if kind == Map {
		length *= 2
	}
	reply := Reply{Kind: kind}
	for range length {
		item, err := readReply(r)
		if err != nil {
			return Reply{}, err
		}
		reply.Items = append(reply.Items, item)
	}
	return reply, nil
}
