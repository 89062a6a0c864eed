package replica

import "seep/internal/clock"

// LastOccupied returns the highest database, from first on, that has a key which is alive at an instant.
func (r *Replica) LastOccupied(first int, now clock.Instant) (db int, found bool) {
	return r.store.LastOccupied(first, max(now, r.latest))
}
