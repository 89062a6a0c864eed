package cluster

import "time"

// Drain follows [Cluster.Leave], and returns after cluster-drain-time. Meanwhile the node
// redirects and forwards requests, so clients and load balancers learn that it leads nothing.
//
// It returns early once hurry is closed, or no node is left that could serve in this one's place.
func (c *Cluster) Drain(hurry <-chan struct{}) {
	drainTime := c.opts.Settings.Current().ClusterDrainTime
	if drainTime == 0 || !c.hasSuccessor() {
		return
	}
	c.opts.Logger.Info("sending clients to the other nodes before stopping", "for", drainTime)
	deadline := time.After(drainTime)
	for c.hasSuccessor() {
		select {
		case <-deadline:
			return
		case <-hurry:
			return
		case <-time.After(c.tickInterval()):
		}
	}
}

// hasSuccessor reports whether another node is up, stays up, and may hold this
// node's groups. It is false once this node has failed or been removed.
func (c *Cluster) hasSuccessor() bool {
	found := false
	c.ask(func() {
		for _, p := range c.peers {
			if p.up && !p.report.Leaving && c.roster.Replicas > 1 {
				found = true
			}
		}
	})
	return found
}
