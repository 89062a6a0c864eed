package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Castagnoli is the table of CRC32C, the checksum of every file.
var Castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrNewer means that a file is whole, but in a format that this build does not know.
var ErrNewer = errors.New("written by a newer version of Seep; run that version or a later one")

// Damage is the error for a file that is missing or is not as it was written.
type Damage struct {
	Path   string
	Reason string
}

func (d *Damage) Error() string { return d.Path + ": " + d.Reason }

// Damaged returns a *Damage for the named file.
func (d *Dir) Damaged(name, format string, args ...any) error {
	return &Damage{Path: d.Path(name), Reason: fmt.Sprintf(format, args...)}
}

// IsDamage reports whether err is or wraps a *Damage.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*Damage](err)
	return ok
}

// StampSize is the size of an encoded Stamp. No version may change it, or older
// builds would take a newer file for a damaged one.
const StampSize = 44

// Stamp is the checksummed block that says what a file is.
type Stamp struct {
	Magic  string    // 8 bytes: the kind of file
	Layout uint32    // the version of the file's framing
	Format uint32    // the version of the payloads within
	Values [3]uint64 // their meaning depends on the kind
}

// Encode returns the stamp's bytes.
func (s Stamp) Encode() []byte {
	b := append(make([]byte, 0, StampSize), s.Magic...)
	b = binary.LittleEndian.AppendUint32(b, s.Layout)
	b = binary.LittleEndian.AppendUint32(b, s.Format)
	for _, v := range s.Values {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(b, Castagnoli))
}

// Decode returns the values of the stamp b, which was read from the named file
// of dir. The stamp must be of the same kind as s, and no newer.
func (s Stamp) Decode(dir *Dir, name string, b []byte) (values [3]uint64, err error) {
	const body = StampSize - crc32.Size
	if len(b) != StampSize || string(b[:8]) != s.Magic ||
		binary.LittleEndian.Uint32(b[body:]) != crc32.Checksum(b[:body], Castagnoli) {
		return values, dir.Damaged(name, "its stamp is damaged or cut off")
	}
	layout, format := binary.LittleEndian.Uint32(b[8:]), binary.LittleEndian.Uint32(b[12:])
	if layout > s.Layout || format > s.Format {
		return values, fmt.Errorf("%s has format %d.%d, and this build reads up to %d.%d: %w",
			dir.Path(name), layout, format, s.Layout, s.Format, ErrNewer)
	}
	for i := range values {
		values[i] = binary.LittleEndian.Uint64(b[16+8*i:])
	}
	return values, nil
}
