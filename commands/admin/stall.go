package admin

import "time"

// stallPoll is how often UnlessStalled looks at the disk while it waits.
const stallPoll = 100 * time.Millisecond

func (n *Node) stalled() bool { return n.DiskStatus().Stalled > 0 }

// UnlessStalled returns what read does, or false if the disk is stalled or
// stalls meanwhile. It is for figures behind a lock whose holder may be waiting
// for the disk, as a writer does with its shards when the log's buffer is full.
//
// A read that was given up goes on in the background, so it must share no variable with the caller.
func UnlessStalled[T any](n *Node, read func() T) (value T, ok bool) {
	if n.stalled() {
		return value, false
	}
	done := make(chan T, 1)
	go func() { done <- read() }()
	poll := time.NewTicker(stallPoll)
	defer poll.Stop()
	for {
		select {
		case value = <-done:
			return value, true
		case <-poll.C:
			if n.stalled() {
				return value, false
			}
		}
	}
}
