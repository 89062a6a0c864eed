package disktest

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"seep/persist/disk"
)

const sectorSize = 512

// Power tracks what a directory would keep in a power cut. Its Hook must see
// every operation, and nothing may change the directory during a call.
type Power struct {
	t       testing.TB
	path    string
	random  *rand.Rand
	inodes  []*inode
	entries map[string]*inode // as of the last sync of the directory
}

// inode follows a file through renames. Being open, it outlives removal, and
// its number is not used again.
type inode struct {
	file   *os.File
	synced []byte
}

// NewPower starts to track a directory, whose present content counts as synced.
func NewPower(t testing.TB, path string, seed uint64) *Power {
	p := &Power{t: t, path: path, random: rand.New(rand.NewPCG(seed, 0))}
	p.entries = p.list()
	for _, node := range p.entries {
		node.synced = p.content(node)
	}
	return p
}

// Hook is a disk.Hook that records what each sync makes durable.
func (p *Power) Hook(op disk.Op, name string) error {
	if op == disk.OpSync {
		node := p.list()[name]
		node.synced = p.content(node)
	}
	if op == disk.OpSyncDir {
		p.entries = p.list()
	}
	return nil
}

// Cut returns one of the states in which a power cut now could leave the
// directory. Each unsynced entry, size and sector is kept or lost by chance.
func (p *Power) Cut() Files {
	current := p.list()
	either := maps.Clone(current)
	maps.Copy(either, p.entries)
	keep := []float64{0, 0.5, 0.9, 1}[p.random.IntN(4)]
	kept := func() bool { return p.random.Float64() < keep }

	files := Files{}
	for _, name := range slices.Sorted(maps.Keys(either)) {
		node := p.entries[name]
		if kept() {
			node = current[name]
		}
		if node == nil {
			continue
		}
		now := p.content(node)
		size := len(now)
		if !kept() {
			size = len(node.synced) + p.random.IntN(max(len(now)-len(node.synced), 0)+1)
		}
		content := make([]byte, size)
		copy(content, node.synced)
		for at := 0; at < min(size, len(now)); at += sectorSize {
			if kept() {
				copy(content[at:min(at+sectorSize, size)], now[at:])
			}
		}
		files[name] = content
	}
	return files
}

func (p *Power) list() map[string]*inode {
	entries, err := os.ReadDir(p.path)
	Must(p.t, err)
	nodes := map[string]*inode{}
	for _, entry := range slices.DeleteFunc(entries, holdsNoData) {
		info, err := entry.Info()
		Must(p.t, err)
		i := slices.IndexFunc(p.inodes, func(node *inode) bool { return os.SameFile(info, p.stat(node)) })
		if i < 0 {
			file, err := os.Open(filepath.Join(p.path, entry.Name()))
			Must(p.t, err)
			p.t.Cleanup(func() { Must(p.t, file.Close()) })
			i, p.inodes = len(p.inodes), append(p.inodes, &inode{file: file})
		}
		nodes[entry.Name()] = p.inodes[i]
	}
	return nodes
}

func (p *Power) stat(node *inode) os.FileInfo {
	info, err := node.file.Stat()
	Must(p.t, err)
	return info
}

func (p *Power) content(node *inode) []byte {
	b := make([]byte, p.stat(node).Size())
	_, err := node.file.ReadAt(b, 0)
	Must(p.t, err)
	return b
}
