package persist_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seep/persist/disk/disktest"
	"seep/store"
)

var update = flag.Bool("update", false, "write the fixture of the current format anew, from the writes.txt and reads.txt in its directory")

const (
	fixtureAge  = 2 * time.Second
	writesName  = "writes.txt"
	readsName   = "reads.txt"
	repliesName = "replies.txt" // commands alternating with their replies
)

// TestFormats starts a server on a directory of each format that there has been.
func TestFormats(t *testing.T) {
	current := fmt.Sprint("testdata/format-", store.Format)
	if *update {
		writeFixture(t, current)
	}
	fixtures, err := filepath.Glob("testdata/format-*")
	if err != nil || !slices.Contains(fixtures, current) {
		t.Fatalf("there is no %s; give it a writes.txt and a reads.txt, and run with -update", current)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			r := start(t)
			r.Advance(fixtureAge)
			disktest.Must(t, r.startOn(readFixture(t, fixture)))
			if strings.Contains(r.Log(), "WARN") { // a damaged snapshot would be rebuilt from the log
				t.Error(r.Log())
			}
			wantFixture(t, r, fixture)
		})
	}
}

// wantFixture checks that a server has all of a fixture's data.
func wantFixture(t *testing.T, r *rig, fixture string) {
	t.Helper()
	for pair := range slices.Chunk(readLines(t, filepath.Join(fixture, repliesName)), 2) {
		r.want(pair[0], pair[1])
	}
}

// readFixture returns the files that a server wrote, without the scripts beside them.
func readFixture(t *testing.T, path string) disktest.Files {
	files := disktest.Read(t, path)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return filepath.Ext(name) == ".txt" })
	return files
}

func writeFixture(t *testing.T, path string) {
	r, writes := start(t), readLines(t, filepath.Join(path, writesName))
	r.run(slices.Concat(writes, []string{"SAVE", "SELECT 1"}, writes)...)
	files := r.files()

	r.Advance(fixtureAge)
	reads := readLines(t, filepath.Join(path, readsName))
	for _, command := range slices.Concat([]string{"SELECT 0"}, reads, []string{"SELECT 1"}, reads) {
		files[repliesName] = fmt.Appendf(files[repliesName], "%s\n%s\n\n", command, r.do(command))
	}
	old := disktest.Read(t, path)
	files[writesName], files[readsName] = old[writesName], old[readsName]
	files.Write(t, path)
}

// readLines leaves out blank lines and comments.
func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	disktest.Must(t, err)
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}
