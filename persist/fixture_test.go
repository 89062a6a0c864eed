package persist_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seep/persist/disk/disktest"
	"seep/store"
)

var update = flag.Bool("update", false, "write the fixture of the current format anew, from testdata/writes.txt and reads.txt")

const (
	fixtureAge  = 2 * time.Second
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
		t.Fatalf("there is no %s; make it with -update", current)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			r := start(t)
			r.Advance(fixtureAge)
			disktest.Must(t, r.startOn(disktest.Read(t, fixture)))
			if strings.Contains(r.Log(), "WARN") { // a damaged snapshot would be rebuilt from the log
				t.Error(r.Log())
			}
			for pair := range slices.Chunk(readLines(t, filepath.Join(fixture, repliesName)), 2) {
				r.want(pair[0], pair[1])
			}
		})
	}
}

func writeFixture(t *testing.T, path string) {
	r, writes := start(t), readLines(t, "testdata/writes.txt")
	r.run(slices.Concat(writes, []string{"SAVE", "SELECT 1"}, writes)...)
	files := r.files()

	r.Advance(fixtureAge)
	reads := readLines(t, "testdata/reads.txt")
	for _, command := range slices.Concat([]string{"SELECT 0"}, reads, []string{"SELECT 1"}, reads) {
		files[repliesName] = fmt.Appendf(files[repliesName], "%s\n%s\n\n", command, r.do(command))
	}
	disktest.Must(t, os.MkdirAll(path, 0o755))
	files.Write(t, path)
}

// readLines leaves out blank lines and comments.
func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	disktest.Must(t, err)
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}
