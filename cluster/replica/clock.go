package replica

import "seep/internal/clock"

// Clock returns the clock that the replica's store reads while it leads. Unlike
// the replica's other methods, any goroutine may call it.
func (r *Replica) Clock() *clock.Clock { return r.clock }
