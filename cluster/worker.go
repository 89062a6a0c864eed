package cluster

import "sync"

// worker runs a replica's jobs in order, off the loop.
type worker struct {
	wake chan struct{}

	mu   sync.Mutex
	jobs []func() (then func(), err error)
}

// work queues a job for the replica. The loop then calls what the job returns,
// unless that is nil. An error stops the node.
func (g *group) work(job func() (then func(), err error)) {
	w := &g.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = append(w.jobs, job)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *worker) take() []func() (func(), error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	jobs := w.jobs
	w.jobs = nil
	return jobs
}

func (g *group) runWorker() {
	c := g.cluster
	for {
		select {
		case <-c.ctx.Done():
			return
		case <-g.worker.wake:
		}
		for _, job := range g.worker.take() {
			then, err := job()
			if err != nil {
				g.fail(err)
			}
			if c.ctx.Err() != nil {
				return
			}
			if then != nil {
				c.post(then)
			}
		}
	}
}
