package persist_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"testing"

	"seep/persist"
	"seep/persist/disk"
	"seep/persist/disk/disktest"
	"seep/persist/snapshot"
)

const (
	firstSegment  = "log-00000001.wal"
	olderSegment  = "log-00000002.wal"
	newerSegment  = "log-00000003.wal"
	olderSnapshot = "snapshot-00000002.db"
	newerSnapshot = "snapshot-00000003.db"

	probe      = "MGET n first second third"
	everything = `["3", "in both snapshots", "in the newer one", "in the log"]`
)

// twoGenerations returns a stopped server's directory in which every file matters.
func twoGenerations(r *rig) disktest.Files {
	r.run("INCR n", "SET first 'in both snapshots'", "SAVE",
		"INCR n", "SET second 'in the newer one'", "SAVE",
		"SET third 'in the log'", "INCR n")
	r.shutDown("NOSAVE")
	return r.files()
}

// flip returns a copy of files in which each named one is damaged where it holds text.
func flip(files disktest.Files, text string, names ...string) disktest.Files {
	files = maps.Clone(files)
	for _, name := range names {
		files[name] = bytes.ReplaceAll(files[name], []byte(text), bytes.ToUpper([]byte(text)))
	}
	return files
}

func TestDamageIsNeverServedOrPassedOver(t *testing.T) {
	t.Parallel()
	r := start(t)
	for change, files := range twoGenerations(r).Damaged(damagePlaces) {
		r.Stop()
		files.Write(t, r.Dir)
		report, err := persist.Check(r.Dir)
		if err != nil || !strings.Contains(fmt.Sprint(report.Damage, report.Refusal), change.Name) {
			t.Fatalf("%v: Check = %+v, %v", change, report, err)
		}

		logged := len(r.Log())
		err = r.startOn(files)
		switch recoverable := change.Name != newerSegment && change.Name != "log.head"; {
		case recoverable != (err == nil) || recoverable != (report.Refusal == nil):
			t.Fatalf("%v: the start gave %v, and Check foresaw %v", change, err, report.Refusal)
		case recoverable:
			r.want(probe, everything)
			if change.Name == newerSnapshot {
				contains(t, r.Log()[logged:], "a snapshot is unusable")
			}
		default:
			contains(t, err.Error(), change.Name)
			contains(t, err.Error(), "--salvage")
			if !maps.EqualFunc(files, r.files(), bytes.Equal) {
				t.Fatalf("%v: the refused start changed the directory", change)
			}
		}
	}
}

func TestDamagedSnapshotIsReplaced(t *testing.T) {
	t.Parallel()
	r := start(t)
	disktest.Must(t, r.startOn(flip(twoGenerations(r), "newer", newerSnapshot)))
	r.await("INFO persistence", "rdb_saves:1")
	r.Stop()
	if report, err := persist.Check(r.Dir); err != nil || len(report.Damage) > 0 || !slices.Contains(r.names(), newerSnapshot+".damaged") {
		t.Errorf("Check = %+v, %v in %v", report, err, r.names())
	}
}

func TestFallbackMustBeWhole(t *testing.T) {
	t.Parallel()
	r := start(t)
	files := flip(twoGenerations(r), "newer", newerSnapshot)
	for name, text := range map[string]string{olderSnapshot: "both", olderSegment: "newer"} {
		err := r.startOn(flip(files, text, name))
		contains(t, fmt.Sprint(err), newerSnapshot)
		contains(t, fmt.Sprint(err), name)
	}
}

func TestTornTailIsCutAndReported(t *testing.T) {
	t.Parallel()
	r := start(t, "--appendfsync", "no")
	r.run("INCR n", "MSET n 2 other 2")
	files := r.files()
	files[firstSegment] = files[firstSegment][:len(files[firstSegment])-1]
	disktest.Must(t, r.startOn(files))
	contains(t, r.Log(), "torn tail")
	r.want("MGET n other", `["1", nil]`)
	r.run("INCR n")
	r.crash()
	r.want("GET n", `"2"`)
}

func TestSyncedLastRecordIsNoTornTail(t *testing.T) {
	t.Parallel()
	r := start(t, "--appendfsync", "always")
	r.run("SET k acknowledged")
	contains(t, fmt.Sprint(r.startOn(flip(r.files(), "acknowledged", firstSegment))), "had been synced")
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	r := start(t)
	whole := twoGenerations(r)
	for name, at := range map[string]int{"log.head": 0, newerSegment: 0, newerSnapshot: len(whole[newerSnapshot]) - disk.StampSize} {
		files := maps.Clone(whole)
		files[name], files["x.seep-tmp"] = bytes.Clone(whole[name]), nil
		stamp := files[name][at:][:disk.StampSize]
		stamp[12]++
		binary.LittleEndian.PutUint32(stamp[40:], crc32.Checksum(stamp[:40], disk.Castagnoli))

		startErr := r.startOn(files)
		_, checkErr := persist.Check(r.Dir)
		_, salvageErr := persist.Salvage(r.Dir, t.TempDir())
		for _, err := range []error{startErr, checkErr, salvageErr} {
			if !errors.Is(err, disk.ErrNewer) || !maps.EqualFunc(files, r.files(), bytes.Equal) {
				t.Errorf("a newer %s gave %v, and left %v", name, err, r.names())
			}
		}
	}
}

func TestSalvage(t *testing.T) {
	t.Parallel()
	r := start(t)
	whole := twoGenerations(r)
	headless := maps.Clone(whole)
	delete(headless, "log.head")
	for name, c := range map[string]struct {
		files      disktest.Files
		left, loss string
	}{
		"other shards in each snapshot": {flip(flip(whole, "both", olderSnapshot), "newer", newerSnapshot), everything, "[]"},
		"one shard in both":             {flip(whole, "both", olderSnapshot, newerSnapshot), `["3", nil, "in the newer one", "in the log"]`, "1 of the 256 shards"},
		"a frame":                       {flip(whole, "the log", newerSegment), `["3", "in both snapshots", "in the newer one", nil]`, "up to 1 records"},
		"the head":                      {headless, everything, "may have gone on"},
	} {
		t.Log(name)
		contains(t, fmt.Sprint(r.startOn(c.files)), "--salvage")
		to := t.TempDir()
		losses, err := persist.Salvage(r.Dir, to)
		disktest.Must(t, err)
		contains(t, fmt.Sprint(losses), c.loss)
		if _, err := persist.Salvage(r.Dir, to); err == nil || !maps.EqualFunc(c.files, r.files(), bytes.Equal) {
			t.Fatal("a salvage changed a directory that held data")
		}
		disktest.Must(t, r.startOn(disktest.Read(t, to)))
		r.want(probe, c.left)
		r.run("INCR n")
		r.crash()
		r.want("GET n", `"4"`)
	}
}

func TestSalvageOfALargeShardKeepsItsOtherChunks(t *testing.T) {
	t.Parallel()
	r, long := start(t, "--appendonly", "no"), strings.Repeat("x", snapshot.ChunkSize)
	r.run("SET {a}1 first"+long, "SET {a}2 second"+long, "SET {a}3 third"+long, "SAVE")
	from, to := t.TempDir(), t.TempDir()
	flip(r.files(), "second", olderSnapshot).Write(t, from)
	losses, err := persist.Salvage(from, to)
	disktest.Must(t, err)
	contains(t, fmt.Sprint(losses), "1 of the 256 shards")
	disktest.Must(t, r.startOn(disktest.Read(t, to)))
	r.want("EXISTS {a}1 {a}3", "2")
	r.want("EXISTS {a}2", "0")
}

func TestSalvageDropsAValueThatItWouldGarble(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.run("SET k old-value", "SET k lost-value", "SETRANGE k 0 new", "SET other kept")
	from, to := t.TempDir(), t.TempDir()
	flip(r.files(), "lost", firstSegment).Write(t, from)
	losses, err := persist.Salvage(from, to)
	disktest.Must(t, err)
	contains(t, fmt.Sprint(losses), "1 later changes were left out")
	disktest.Must(t, r.startOn(disktest.Read(t, to)))
	r.want("MGET k other", `[nil, "kept"]`)
}
