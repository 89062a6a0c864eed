package exec

import (
	"maps"
	"slices"

	"seep/internal/resp"
)

// maxKeySet bounds the bytes of the names in a [KeySet]. Past it, the set stands for all keys.
const maxKeySet = 64 << 10

// KeySet is the keys that some commands have read. The zero value is empty.
type KeySet struct {
	names map[string]struct{}
	bytes int
}

// Add adds the keys of a request that only reads. A nil set stays as it is.
func (s *KeySet) Add(row *Row, args resp.Request) {
	if s != nil && row.Is(ReadOnly) {
		s.addKeys(row, args)
	}
}

func (s *KeySet) addKeys(row *Row, args resp.Request) {
	const perKey = 16
	if s.names == nil {
		s.names = make(map[string]struct{})
	}
	for _, i := range row.Keys.Positions(nil, args) {
		if _, known := s.names[string(args[i])]; known {
			continue
		}
		s.bytes += perKey + len(args[i])
		if s.bytes > maxKeySet {
			return
		}
		s.names[string(args[i])] = struct{}{}
	}
}

// AddAll makes the set stand for all keys. A nil set stays as it is.
func (s *KeySet) AddAll() {
	if s != nil {
		s.bytes = maxKeySet + 1
	}
}

// Take empties the set, and returns its names in order, or that it stood for all keys.
func (s *KeySet) Take() (names []string, all bool) {
	names, all = slices.Sorted(maps.Keys(s.names)), s.bytes > maxKeySet
	clear(s.names)
	s.bytes = 0
	return names, all
}
