package persist

import "time"

// The background work runs in real time, and tests should not wait seconds for it.
func init() { tick = 20 * time.Millisecond }
