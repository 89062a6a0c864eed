package wal

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"seep/persist/disk"
)

// scanner finds the whole frames of one segment, passing over all else.
type scanner struct {
	file   *os.File
	in     *bufio.Reader
	salt   uint32
	size   int64
	offset int64 // of the next byte of in

	header  header
	payload []byte // valid until the next call of next
	start   int64  // the offset of the frame
}

func openScanner(dir *disk.Dir, format uint32, id uint64) (*scanner, error) {
	name := Segments.Name(id)
	file, err := os.Open(dir.Path(name))
	if err != nil {
		return nil, err
	}
	s := &scanner{file: file, offset: disk.StampSize}
	if err := s.readStamp(dir, format, id); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.in = bufio.NewReaderSize(file, int(min(s.size, 256<<10)))
	return s, nil
}

func (s *scanner) readStamp(dir *disk.Dir, format uint32, id uint64) error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.size = info.Size()
	b := make([]byte, min(s.size, disk.StampSize))
	if _, err := io.ReadFull(s.file, b); err != nil {
		return err
	}
	values, err := segmentStamp(format, 0, 0).Decode(dir, Segments.Name(id), b)
	if err == nil && values[0] != id {
		err = dir.Damaged(Segments.Name(id), "it was written as %s", Segments.Name(values[0]))
	}
	s.salt = uint32(values[1])
	return err
}

// next moves to the next whole frame, and reports whether there is one.
func (s *scanner) next() (bool, error) {
	for s.size-s.offset >= Overhead {
		b, err := s.in.Peek(Overhead)
		if err != nil {
			return false, err
		}
		h, ok := decodeHeader(b, s.salt)
		if !ok {
			_, _ = s.in.Discard(1) // it has been peeked at
			s.offset++
			continue
		}
		if int64(h.length) > s.size-s.offset-Overhead {
			break
		}
		_, _ = s.in.Discard(Overhead)
		s.payload = slices.Grow(s.payload[:0], int(h.length))[:h.length]
		if _, err := io.ReadFull(s.in, s.payload); err != nil {
			return false, err
		}
		s.header, s.start = h, s.offset
		s.offset += Overhead + int64(h.length)
		if h.sum == crc32.Checksum(s.payload, disk.Castagnoli) {
			return true, nil
		}
	}
	return false, nil
}

// scanSegment calls visit at each whole frame of a segment, and returns the segment's salt and size.
func scanSegment(dir *disk.Dir, format uint32, id uint64, visit func(*scanner) error) (salt uint32, size int64, err error) {
	s, err := openScanner(dir, format, id)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, s.file.Close()) }()
	for {
		if ok, err := s.next(); !ok {
			return s.salt, s.size, err
		}
		if err := visit(s); err != nil {
			return 0, 0, err
		}
	}
}
