package persist_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"testing"

	"seep/persist/disk/disktest"
	"seep/store"
)

// frozen holds the SHA-256 of each file in the fixtures of the released formats.
// They stand for what users have stored, so a build that cannot read one is at
// fault, never the fixture. Add a format's files here when the next one starts.
var frozen = map[string]string{
	"persist/testdata/format-1/log-00000001.wal":     "3f09c57128b4b299b1a474c4eac458f56f07c539c341c033b2442ac1a20af3bf",
	"persist/testdata/format-1/log-00000002.wal":     "511aadc59d19f2c3eba430eecd83c6765529f75deae09116b6a0ce6e24bc97e5",
	"persist/testdata/format-1/log.head":             "ee1f3deead57f30590c92b9a8a73d311cc0035a783d62e2eec0caa6d272fb889",
	"persist/testdata/format-1/reads.txt":            "a766dd937f9932fac5b4139a5e9f64cb8dbb1a949007f76fb127f09878c240c5",
	"persist/testdata/format-1/replies.txt":          "8e91bf4bcc4dfbe5d5f1ca73a31d89a3b39971885ae21f1407301d85039af328",
	"persist/testdata/format-1/snapshot-00000002.db": "50ab6fd077a0fb8ba4983932be086e21b50fbdcac20334d66aaa5608e8141fcf",
	"persist/testdata/format-1/writes.txt":           "b56eb325c1e2abf88e0c9f3fa264ea6920cf0e1cfc4ce1e2035fa6cbff7dbe49",
	"cluster/testdata/format-1/cluster.json":         "bf9e9ae721b82540798dc447aa7f4604b8327c9210342f0a453cf4eda864ea97",
	"cluster/testdata/format-1/group-00000001.db":    "8b86c3fc0a71f958521acbac773bb2044874fe442cab3e7266011db4e97a3736",
	"cluster/testdata/format-1/log-00000001.wal":     "5c546437e250b93a2337d5de1698048c1b3cb00f85c21bf45be2b02425c48909",
	"cluster/testdata/format-1/log.head":             "de027ebb523922ed57c33b41d1a550764b7348c7fee434cd51cc3f13d344038d",
}

func TestReleasedFixturesAreFrozen(t *testing.T) {
	t.Parallel()
	root, missing := os.DirFS(".."), maps.Clone(frozen)
	check := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, name)
		if want, ok := frozen[name]; !ok {
			t.Errorf("%s has been added to a frozen fixture", name)
		} else if fmt.Sprintf("%x", sha256.Sum256(content)) != want {
			t.Errorf("%s has changed, and is frozen", name)
		}
		delete(missing, name)
		return err
	}
	for format := 1; format < store.Format; format++ {
		for _, owner := range []string{"persist", "cluster"} {
			disktest.Must(t, fs.WalkDir(root, path.Join(owner, "testdata", fmt.Sprint("format-", format)), check))
		}
	}
	for name := range missing {
		t.Errorf("%s is frozen, and is missing or belongs to the format that -update writes", name)
	}
}
