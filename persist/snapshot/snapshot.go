// Package snapshot writes and reads snapshot files: bbolt databases that hold
// numbered parts, each a run of checksummed chunks, and a manifest.
//
// A file is written once, and appears whole or not at all. bbolt checks only its
// meta pages and can crash on other damage, so the file ends in a stamp with the
// checksum of all before it, and bbolt never sees a file that fails that check.
// Memory use does not grow with the size of the file.
package snapshot

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"

	"seep/persist/disk"
)

const (
	// ChunkSize is a good size for a chunk: much faster than a put per key, and cheap to buffer.
	ChunkSize = 256 << 10

	layout = 1

	// manifestPart holds the caller's manifest, and tablePart the number of chunks in each part.
	manifestPart = math.MaxUint32
	tablePart    = math.MaxUint32 - 1

	chunkMagic    = "SEEPCHNK"
	chunkOverhead = 32
)

// dataKey is the only key in a chunk's bucket. A bucket for each chunk keeps
// bbolt from rewriting one chunk when it stores the next.
var dataKey = []byte("data")

// chunkID is a chunk's place in the file.
type chunkID struct{ part, index uint32 }

func (id chunkID) bucket() []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(id.part)<<32|uint64(id.index))
}

// chunkHeader lets Salvage find a chunk without bbolt's help. On disk the magic
// comes first, then these fields, then their checksum.
type chunkHeader struct {
	salt uint32 // random, and the same throughout a file
	chunkID
	length uint32
	sum    uint32 // of the data
}

func (h chunkHeader) append(b []byte) []byte {
	start := len(b)
	b = append(b, chunkMagic...)
	for _, v := range []uint32{h.salt, h.part, h.index, h.length, h.sum} {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return binary.LittleEndian.AppendUint32(b, checksum(b[start:]))
}

func decodeChunkHeader(b []byte) (h chunkHeader, ok bool) {
	if len(b) < chunkOverhead || string(b[:len(chunkMagic)]) != chunkMagic {
		return h, false
	}
	field := func(i int) uint32 { return binary.LittleEndian.Uint32(b[len(chunkMagic)+4*i:]) }
	h = chunkHeader{salt: field(0), chunkID: chunkID{part: field(1), index: field(2)}, length: field(3), sum: field(4)}
	return h, field(5) == checksum(b[:chunkOverhead-crc32.Size])
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, disk.Castagnoli) }

// checksumAll returns the checksum of all that r yields.
func checksumAll(r io.Reader) (uint32, error) {
	sum := crc32.New(disk.Castagnoli)
	_, err := io.Copy(sum, r)
	return sum.Sum32(), err
}

func stamp(format uint32, size int64, sum uint32) disk.Stamp {
	return disk.Stamp{Magic: "SEEPSNAP", Layout: layout, Format: format, Values: [3]uint64{uint64(size), uint64(sum)}}
}
