package wal

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"os"

	"seep/persist/disk"
)

const (
	// Overhead is what a frame takes on disk besides its payload.
	Overhead = 28
	// MaxPayload is the size of the largest payload.
	MaxPayload = math.MaxUint32

	// Segments names the segment files.
	Segments disk.Series = "log-%08d.wal"
	// HeadName names the file that says where the log starts and how far it has been synced.
	HeadName = "log.head"

	layout = 1
)

// Cursor is a place at which reading can begin: the start of a segment.
type Cursor struct {
	Segment uint64
	Frame   uint64 // the number of the first frame from there on
}

// Origin is where every log begins.
var Origin = Cursor{Segment: 1, Frame: 1}

// header precedes a frame's payload. On disk its fields come in this order,
// followed by their own checksum, which starts from the segment's random salt
// so that nothing in a payload can pass for a frame.
type header struct {
	number uint64
	synced uint64 // the last frame that was known to be synced when this one was written
	length uint32
	sum    uint32 // of the payload
}

func (h header) append(b []byte, salt uint32) []byte {
	start := len(b)
	b = binary.LittleEndian.AppendUint64(b, h.number)
	b = binary.LittleEndian.AppendUint64(b, h.synced)
	b = binary.LittleEndian.AppendUint32(b, h.length)
	b = binary.LittleEndian.AppendUint32(b, h.sum)
	return binary.LittleEndian.AppendUint32(b, crc32.Update(salt, disk.Castagnoli, b[start:]))
}

func decodeHeader(b []byte, salt uint32) (h header, ok bool) {
	h = header{
		number: binary.LittleEndian.Uint64(b),
		synced: binary.LittleEndian.Uint64(b[8:]),
		length: binary.LittleEndian.Uint32(b[16:]),
		sum:    binary.LittleEndian.Uint32(b[20:]),
	}
	return h, h.synced < h.number && binary.LittleEndian.Uint32(b[24:]) == crc32.Update(salt, disk.Castagnoli, b[:24])
}

func segmentStamp(format uint32, id uint64, salt uint32) disk.Stamp {
	return disk.Stamp{Magic: "SEEP-LOG", Layout: layout, Format: format, Values: [3]uint64{id, uint64(salt)}}
}

// head is what the frames cannot tell about themselves: that some are missing
// from either end. It is rewritten in place, within one sector.
type head struct {
	start  Cursor
	synced uint64 // may lag the truth after a power cut, but is never ahead of it
}

func (h head) stamp(format uint32) disk.Stamp {
	return disk.Stamp{Magic: "SEEPHEAD", Layout: layout, Format: format, Values: [3]uint64{h.start.Segment, h.start.Frame, h.synced}}
}

func readHead(dir *disk.Dir, format uint32) (head, error) {
	b, err := os.ReadFile(dir.Path(HeadName))
	if os.IsNotExist(err) {
		return head{}, dir.Damaged(HeadName, "it is missing")
	} else if err != nil {
		return head{}, err
	}
	v, err := head{}.stamp(format).Decode(dir, HeadName, b)
	return head{start: Cursor{Segment: v[0], Frame: v[1]}, synced: v[2]}, err
}
