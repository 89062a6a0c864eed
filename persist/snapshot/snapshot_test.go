package snapshot

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync/atomic"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

const (
	testName   = "test.db"
	testFormat = 3
	testParts  = 5
)

func chunkOf(part, index, scale int) []byte {
	return bytes.Repeat([]byte{byte(part), byte(index)}, scale*index)
}

// write makes a snapshot in which part p has p chunks.
func write(t testing.TB, scale int) *disk.Dir {
	dir := disktest.Dir(t, nil)
	_, err := Write(dir, testName, testFormat, func(w *Writer) ([]byte, error) {
		for part := testParts; part > 0; part-- {
			for index := range part {
				disktest.Must(t, w.Add(part, chunkOf(part, index, scale)))
			}
		}
		return []byte("manifest"), nil
	})
	disktest.Must(t, err)
	return dir
}

func load(t testing.TB, dir *disk.Dir, scale int) error {
	r, err := Open(dir, testName, testFormat)
	if err != nil {
		return err
	}
	var chunks atomic.Int32
	err = r.Each(func(part, index int, chunk []byte) error {
		if chunks.Add(1); !bytes.Equal(chunk, chunkOf(part, index, scale)) {
			t.Errorf("chunk %d of part %d is wrong", index, part)
		}
		return nil
	})
	if err == nil && (chunks.Load() != testParts*(testParts+1)/2 || string(r.Manifest) != "manifest") {
		t.Errorf("read %d chunks and the manifest %q", chunks.Load(), r.Manifest)
	}
	return err
}

func TestRoundTrip(t *testing.T) {
	for _, scale := range []int{0, 100, 2 * ChunkSize} {
		disktest.Must(t, load(t, write(t, scale), scale))
	}
}

func TestAnyChangeIsDamage(t *testing.T) {
	dir := write(t, 100)
	for change, files := range disktest.Read(t, dir.Path("")).Damaged(200) {
		files.Write(t, dir.Path(""))
		if err := load(t, dir, 100); !disk.IsDamage(err) {
			t.Errorf("%v: got %v, want damage", change, err)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	if _, err := Open(write(t, 1), testName, testFormat-1); !errors.Is(err, disk.ErrNewer) {
		t.Errorf("Open = %v, want ErrNewer", err)
	}
}

// salvage checks the chunks that are left, and counts them.
func salvage(t testing.TB, dir *disk.Dir, scale int) (chunks int) {
	r, err := Salvage(dir, testName)
	disktest.Must(t, err)
	for part := range testParts + 1 {
		for index, chunk := range r.Chunks(part) {
			chunks++
			if got, err := io.ReadAll(chunk); err != nil || !bytes.Equal(got, chunkOf(part, index, scale)) {
				t.Errorf("chunk %d of part %d is wrong: %v", index, part, err)
			}
		}
	}
	disktest.Must(t, r.Close())
	return chunks
}

func TestSalvageLosesOnlyTheDamagedChunk(t *testing.T) {
	dir := write(t, 1000)
	files := disktest.Read(t, dir.Path(""))
	b := files[testName]
	clear(b[:8192]) // both of bbolt's meta pages
	b[bytes.Index(b, chunkOf(4, 3, 1000))+10] ^= 1
	files.Write(t, dir.Path(""))
	if got, want := salvage(t, dir, 1000), testParts*(testParts+1)/2-1; got != want {
		t.Errorf("salvaged %d chunks, want %d", got, want)
	}
}

func FuzzRead(f *testing.F) {
	dir := write(f, 10)
	whole := disktest.Read(f, dir.Path(""))[testName]
	f.Add(uint16(16400), []byte("patch"), uint16(0))
	f.Fuzz(func(t *testing.T, at uint16, patch []byte, cut uint16) {
		b := bytes.Clone(whole)
		copy(b[int(at)%len(b):], patch)
		b = b[:len(b)-int(cut)%len(b)]
		disktest.Must(t, os.WriteFile(dir.Path(testName), b, 0o600))
		if err := load(t, dir, 10); disk.IsDamage(err) == bytes.Equal(b, whole) {
			t.Errorf("load = %v", err)
		}
		salvage(t, dir, 10)
	})
}
