package commands

import (
	"bytes"

	"seep/resp"
	"seep/store"
)

// fitsCache is about how many bytes of keys the processor keeps at hand anyway.
const fitsCache = 4 << 20

// Anticipate fetches the keys of requests that are about to run into the
// processor's cache. Their misses then overlap, instead of each stalling its
// own command.
func (s *Session) Anticipate(requests []resp.Request) {
	if len(requests) < 2 || s.engine.Memory.Used() < fitsCache {
		return
	}
	var ahead store.Lookahead
	var previous []byte
	for _, args := range requests {
		cmd := s.lookUp(args[0])
		if cmd == nil || !cmd.keys.any() || cmd.keys.first >= len(args) {
			continue
		}
		if name := args[cmd.keys.first]; !bytes.Equal(name, previous) {
			ahead.Add(s.engine.Topology, s.db, name)
			previous = name
		}
	}
	ahead.Fetch()
}
