package wal

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

const testFormat = 3

func payloadOf(number uint64) []byte {
	size := number * 37 % 200
	if number%16 == 0 {
		size += copyLimit
	}
	return bytes.Repeat([]byte{byte(number)}, int(size))
}

// read checks every frame from a cursor on.
func read(t testing.TB, dir *disk.Dir, from Cursor) (*Tail, error) {
	t.Helper()
	return Read(dir, testFormat, from, func(number uint64, payload []byte) error {
		if !bytes.Equal(payload, payloadOf(number)) {
			t.Errorf("frame %d has the wrong payload", number)
		}
		return nil
	})
}

func open(t testing.TB, dir *disk.Dir) *Log {
	t.Helper()
	tail, err := read(t, dir, Cursor{})
	disktest.Must(t, err)
	l, err := tail.Open()
	disktest.Must(t, err)
	return l
}

func add(t testing.TB, l *Log, frames int) {
	t.Helper()
	for range frames {
		_, err := l.Append(payloadOf(l.next))
		disktest.Must(t, err)
	}
}

func roll(t testing.TB, l *Log) Cursor {
	t.Helper()
	cursor, err := l.Roll()
	disktest.Must(t, err)
	return cursor
}

// closedLog returns the files of a log with two frames in each of three segments.
func closedLog(t testing.TB) disktest.Files {
	dir := disktest.Dir(t, nil)
	l := open(t, dir)
	for i := range 3 {
		if i > 0 {
			roll(t, l)
		}
		add(t, l, 2)
	}
	disktest.Must(t, l.Close())
	return disktest.Read(t, dir.Path(""))
}

func TestRollAndTrim(t *testing.T) {
	dir := disktest.Dir(t, nil)
	l := open(t, dir)
	disktest.Must(t, l.Reserve(1<<20))
	add(t, l, 20)
	cursor := roll(t, l)
	add(t, l, 20)
	disktest.Must(t, l.Trim(cursor))
	disktest.Must(t, l.Close())

	tail, err := read(t, dir, Cursor{})
	if err != nil || tail.Start != (Cursor{2, 21}) || tail.Next != 41 || tail.Torn != 0 {
		t.Fatalf("Read = %+v, %v", tail, err)
	}
	_, err = read(t, dir, Origin)
	if trimmed, ok := errors.AsType[*TrimmedError](err); !ok || trimmed.Start != cursor {
		t.Errorf("Read of trimmed frames = %v", err)
	}
}

func TestRollCarriesOnlyTheUnusedReserve(t *testing.T) {
	dir := disktest.Dir(t, nil)
	l := open(t, dir)
	disktest.Must(t, l.Reserve(1000))
	dir.Hook = func(op disk.Op, _ string) (err error) {
		if op == disk.OpReserve {
			_, err = l.Append(make([]byte, 400-Overhead))
		}
		return err
	}
	roll(t, l)
	if unused := l.active.reserved - l.active.size; unused != 600 {
		t.Errorf("%d bytes are reserved, want 600", unused)
	}
	disktest.Must(t, l.Close())
}

func TestAnyChangeAfterCloseIsDamage(t *testing.T) {
	dir := disktest.Dir(t, nil)
	for change, files := range closedLog(t).Damaged(60) {
		files.Write(t, dir.Path(""))
		if _, err := read(t, dir, Cursor{}); !disk.IsDamage(err) || !strings.Contains(err.Error(), change.Name) {
			t.Errorf("%v: Read = %v, want damage that names the file", change, err)
		}
	}
}

func TestTornTailIsCut(t *testing.T) {
	dir := disktest.Dir(t, nil)
	l := open(t, dir)
	add(t, l, 2)
	disktest.Must(t, l.Sync())
	synced := l.active.size
	add(t, l, 3)
	files, name := disktest.Read(t, dir.Path("")), Segments.Name(1)
	disktest.Must(t, l.Close())

	files[name][synced+Overhead] ^= 1 // frames 4 and 5 reached the disk, but not 3
	files.Write(t, dir.Path(""))
	tail, err := read(t, dir, Origin)
	if err != nil || tail.Next != 3 || tail.Torn != int64(len(files[name]))-synced {
		t.Fatalf("Read = %+v, %v", tail, err)
	}
	l = open(t, dir)
	add(t, l, 1)
	disktest.Must(t, l.Close())
	if tail, err := read(t, dir, Origin); err != nil || tail.Next != 4 || tail.Torn != 0 {
		t.Errorf("after the cut, Read = %+v, %v", tail, err)
	}
}

func TestLaterFramesShowDamageWhenTheHeadLags(t *testing.T) {
	dir := disktest.Dir(t, nil)
	l := open(t, dir)
	stale := disktest.Read(t, dir.Path(""))[HeadName]
	add(t, l, 2)
	disktest.Must(t, l.Sync())
	add(t, l, 1)
	files := disktest.Read(t, dir.Path(""))
	disktest.Must(t, l.Close())

	files[HeadName] = stale
	files[Segments.Name(1)][disk.StampSize] ^= 1
	files.Write(t, dir.Path(""))
	if _, err := read(t, dir, Origin); !disk.IsDamage(err) {
		t.Errorf("Read = %v, want damage", err)
	}
}

func TestPowerCutKeepsSyncedFrames(t *testing.T) {
	dir := disktest.Dir(t, nil)
	power := disktest.NewPower(t, dir.Path(""), 1)
	after := disktest.Dir(t, nil)
	var synced uint64
	dir.Hook = func(op disk.Op, name string) error {
		for range 2 {
			power.Cut().Write(t, after.Path(""))
			l := open(t, after)
			if l.next <= synced {
				t.Fatalf("a cut before %s %s left %d frames of %d synced", op, name, l.next-1, synced)
			}
			disktest.Must(t, l.Close())
		}
		return power.Hook(op, name)
	}
	l := open(t, dir)
	for range 3 {
		add(t, l, 4)
		disktest.Must(t, l.Sync())
		synced = l.next - 1
		add(t, l, 4)
		cursor := roll(t, l)
		synced = cursor.Frame - 1
		disktest.Must(t, l.Trim(cursor))
	}
	disktest.Must(t, l.Close())
}

func TestFailureLastsUntilReset(t *testing.T) {
	for _, failing := range []disk.Op{disk.OpWrite, disk.OpSync} {
		dir := disktest.Dir(t, nil)
		l := open(t, dir)
		dir.Hook = func(op disk.Op, _ string) error {
			if op == failing {
				return syscall.EIO
			}
			return nil
		}
		_, err := l.Append(payloadOf(1))
		if err := errors.Join(err, l.Sync()); !errors.Is(err, syscall.EIO) {
			t.Fatalf("failing %s: got %v", failing, err)
		}
		dir.Hook = nil
		_, rollErr := l.Roll()
		if _, err := l.Append(nil); err == nil || rollErr == nil || l.Sync() == nil {
			t.Errorf("the log is trusted after a failed %s", failing)
		}
		cursor, err := l.Reset()
		disktest.Must(t, err)
		disktest.Must(t, l.Trim(cursor))
		add(t, l, 1)
		disktest.Must(t, l.Close())
		if tail, err := read(t, dir, Cursor{}); err != nil || tail.Next != cursor.Frame+1 {
			t.Errorf("after a failed %s, Read = %+v, %v", failing, tail, err)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	dir := disktest.Dir(t, closedLog(t))
	if _, err := Read(dir, testFormat-1, Origin, nil); !errors.Is(err, disk.ErrNewer) {
		t.Errorf("Read = %v, want ErrNewer", err)
	}
}

func TestSalvagePassesOverDamage(t *testing.T) {
	files := closedLog(t)
	files[Segments.Name(1)][disk.StampSize+3] ^= 1
	files[Segments.Name(2)][0] ^= 1
	var found []uint64
	reachedEnd, err := Salvage(disktest.Dir(t, files), testFormat, func(number uint64, _ []byte) error {
		found = append(found, number)
		return nil
	})
	if got := fmt.Sprint(found, reachedEnd, err); got != "[2 5 6] true <nil>" {
		t.Errorf("Salvage gave %s", got)
	}
}

func FuzzRead(f *testing.F) {
	files := closedLog(f)
	dir, name := disktest.Dir(f, files), Segments.Name(2)
	f.Add(files[name])
	f.Fuzz(func(t *testing.T, segment []byte) {
		disktest.Must(t, os.WriteFile(dir.Path(name), segment, 0o600))
		if tail, err := read(t, dir, Origin); err == nil && tail.Next != 7 || err != nil && !disk.IsDamage(err) {
			t.Errorf("Read = %+v, %v", tail, err)
		}
	})
}
