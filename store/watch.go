package store

import (
	"slices"
	"sync/atomic"

	"seep/store/table"
)

// Watch notices changes to keys, for optimistic transactions. The zero value
// watches nothing. Clear it before dropping it.
type Watch struct {
	keys    []watched
	bytes   int
	written atomic.Bool
}

type watchedKey struct {
	db    int
	name  string
	apart bool
}

type watched struct {
	watchedKey
	shard   *shard
	existed bool
}

// Add watches a key of a running transaction.
func (w *Watch) Add(k *Key) {
	key, sh := watchedKey{k.db, string(k.id.Name), k.id.Apart}, k.shard
	if slices.Contains(sh.watches[key], w) {
		return
	}
	if sh.watches == nil {
		sh.watches = make(map[watchedKey][]*Watch)
	}
	sh.watches[key] = append(sh.watches[key], w)
	w.keys = append(w.keys, watched{key, sh, k.Exists()})
	const perKey = 200 // its places in keys and in the shard's map
	w.bytes += perKey + len(key.name)
}

// Bytes estimates the memory that the watch takes.
func (w *Watch) Bytes() int { return w.bytes }

// Declare makes a transaction hold the shards of the watched keys.
func (w *Watch) Declare(tx *Tx) {
	for _, k := range w.keys {
		tx.DeclareShard(k.shard.number)
	}
}

// Broken reports whether a watched key was written or has expired. The
// transaction must have been given to Declare.
func (w *Watch) Broken(tx *Tx) bool {
	return w.written.Load() || slices.ContainsFunc(w.keys, func(k watched) bool {
		return k.shard.store != tx.store || k.existed && !tx.declare(k.db, []byte(k.name), k.apart).Exists()
	})
}

// Clear stops watching. No transaction of the caller's may be running.
func (w *Watch) Clear() {
	for _, k := range w.keys {
		k.shard.unwatch(k.watchedKey, w)
	}
	w.keys, w.bytes = nil, 0
	w.written.Store(false)
}

func (sh *shard) unwatch(key watchedKey, w *Watch) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	sh.watches[key] = slices.DeleteFunc(sh.watches[key], func(other *Watch) bool { return other == w })
	if len(sh.watches[key]) == 0 {
		delete(sh.watches, key)
	}
	if len(sh.watches) == 0 {
		sh.watches = nil // a map never shrinks
	}
}

func (sh *shard) isWatched() bool { return len(sh.watches) > 0 }

// alertWatches tells those who watch a key that the transaction has changed it.
func (tx *Tx) alertWatches() {
	flushed := tx.undo.flushed
	for i := range tx.undo.steps {
		step := &tx.undo.steps[i]
		sh, db, key := tx.target(step)
		if step.op == opFlush {
			sh.alertFlushed(db, flushed[0])
			flushed = flushed[1:]
		} else {
			alert(sh.watches[watchedKey{db, string(key.Name), key.Apart}])
		}
	}
}

// alertFlushed tells those who watch a key that a flush of a database has removed.
func (sh *shard) alertFlushed(db int, flushed *database) {
	for key, watches := range sh.watches {
		name := []byte(key.name)
		id := table.Key{Name: name, Apart: key.apart, Hash: table.Hash(name)}
		if key.db == db && flushed.keys.Find(&id).Exists() {
			alert(watches)
		}
	}
}

func alert(watches []*Watch) {
	for _, w := range watches {
		w.written.Store(true)
	}
}
