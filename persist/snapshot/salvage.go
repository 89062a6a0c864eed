package snapshot

import (
	"bufio"
	"errors"
	"io"
	"os"

	"seep/persist/disk"
)

// Remains is what can still be read of a snapshot, however damaged.
type Remains struct {
	file  *os.File
	parts map[int]map[int]*io.SectionReader
}

// Salvage searches the named snapshot for whole chunks. It does without bbolt,
// so it also works on a file that is cut short or has lost its tree.
func Salvage(dir *disk.Dir, name string) (*Remains, error) {
	file, err := os.Open(dir.Path(name))
	if err != nil {
		return nil, err
	}
	r := &Remains{file: file, parts: map[int]map[int]*io.SectionReader{}}
	if err := r.search(); !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

// search ends with io.EOF. Only chunks with the salt of the first one count,
// because a stored value may itself be a snapshot.
func (r *Remains) search() error {
	var first *chunkHeader
	in := bufio.NewReaderSize(r.file, 256<<10)
	for offset := int64(0); ; {
		skipped, err := in.ReadSlice(chunkMagic[0])
		if offset += int64(len(skipped)); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return err
		}
		rest, err := in.Peek(chunkOverhead - 1)
		if err != nil {
			return err
		}
		var b [chunkOverhead]byte
		b[0] = chunkMagic[0]
		copy(b[1:], rest)
		h, ok := decodeChunkHeader(b[:])
		if !ok || first != nil && h.salt != first.salt {
			continue
		}
		if first == nil {
			first = new(h)
		}
		data := io.NewSectionReader(r.file, offset+chunkOverhead-1, int64(h.length))
		sum, err := checksumAll(io.NewSectionReader(data, 0, data.Size()))
		if err != nil {
			return err
		}
		if sum != h.sum {
			continue
		}
		if r.parts[int(h.part)] == nil {
			r.parts[int(h.part)] = map[int]*io.SectionReader{}
		}
		r.parts[int(h.part)][int(h.index)] = data
	}
}

// Chunks returns the whole chunks of a part, by index. Each can be read once, until Close.
func (r *Remains) Chunks(part int) map[int]*io.SectionReader { return r.parts[part] }

// Close closes the file.
func (r *Remains) Close() error { return r.file.Close() }
