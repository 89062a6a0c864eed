package commands

import (
	"seep/internal/resp"
	"seep/internal/slot"
	"seep/store"
)

// keySpec says which words of a request are keys. The name is word 0.
type keySpec struct {
	first, last, step int  // a negative last counts from the end
	counted           bool // instead of last: the word before first says how many there are
	counters          bool // they name mCaptcha counters

	// find, if set, appends the positions of keys that only the command's own
	// grammar can tell. The fields above then give the first, to route by.
	find func(dst []int, args [][]byte) []int
}

var (
	oneKey      = keySpec{first: 1, last: 1, step: 1}
	twoKeys     = keySpec{first: 1, last: 2, step: 1}
	allKeys     = keySpec{first: 1, last: -1, step: 1}
	keyPairs    = keySpec{first: 1, last: -1, step: 2}
	oneCounter  = keySpec{first: 1, last: 1, step: 1, counters: true}
	twoCounters = keySpec{first: 1, last: 2, step: 1, counters: true}
)

func (k *keySpec) any() bool { return k.first > 0 }

// declare declares the key that a word of a request names.
func (k *keySpec) declare(tx *store.Tx, db int, word []byte) *store.Key {
	if k.counters {
		return tx.CounterKey(db, word)
	}
	return tx.Key(db, word)
}

// slot returns the hash slot of the key that a word of a request names.
func (k *keySpec) slot(word []byte) int {
	if !k.counters {
		word, _ = store.CounterName(word)
	}
	return slot.Of(word)
}

// positions appends the positions of the keys in a request of the right arity.
// If a count is wrong there are none, and the handler says why.
func (k *keySpec) positions(dst []int, args [][]byte) []int {
	last := k.last
	switch {
	case !k.any():
		return dst
	case k.find != nil:
		return k.find(dst, args)
	case k.counted:
		n, ok := resp.ParseInt(args[k.first-1])
		if !ok || n < 0 || n > int64(len(args)-k.first) {
			return dst
		}
		last = k.first + int(n) - 1
	case last < 0:
		last += len(args)
	}
	for i := k.first; i <= last; i += k.step {
		dst = append(dst, i)
	}
	return dst
}
