package simulation

import (
	"bytes"
	"runtime/debug"
	"syscall"
	"time"

	"seep/persist/disk"
	"seep/persist/disk/disktest"
)

// This file has what a process gets from its machine: the clocks and the disk.

// Read implements clock.Source.
func (p *process) Read() (wall, steady int64) {
	w := p.world
	// Go cannot suspend a goroutine, but the cluster's loop reads the clock at each
	// tick. Others may hold a mutex, and time stands still while anyone waits for one.
	if _, paused := w.find(pause, p.node, w.now()); paused && bytes.Contains(debug.Stack(), []byte("cluster.(*Cluster).tick(")) {
		w.pausedLoops.Add(1)
		p.awaitResume()
	}
	elapsed, stepped := p.elapsed()
	return w.start.Add(elapsed + stepped).UnixNano(), int64(elapsed + p.uptime)
}

// Steady implements clock.Source.
func (p *process) Steady() time.Duration {
	elapsed, _ := p.elapsed()
	return elapsed + p.uptime
}

// elapsed returns how long the run has lasted by this machine's clocks, and how far its wall clock has been stepped.
func (p *process) elapsed() (elapsed, stepped time.Duration) {
	now := p.world.now()
	elapsed = now
	for _, f := range p.world.faults {
		switch {
		case f.node != p.node || now < f.at:
		case f.kind == drift:
			elapsed += time.Duration(float64(f.amount) * min(float64(now-f.at)/float64(f.length), 1))
		case f.kind == step && f.covers(now):
			stepped += f.amount
		}
	}
	return elapsed, stepped
}

func (p *process) awaitResume() {
	w := p.world
	if f, paused := w.find(pause, p.node, w.now()); paused {
		w.sleepUntil(p.life, f.end()+w.jitter())
	}
}

// diskHook has syncs take simulated time in place of real time. The files are real.
func (p *process) diskHook(op disk.Op, name string) error {
	w := p.world
	syncs := op == disk.OpSync || op == disk.OpSyncDir
	if syncs {
		done := w.now() + w.between(200*time.Microsecond, 4*time.Millisecond)
		if f, slow := w.find(slowDisk, p.node, w.now()); slow {
			done = min(done+f.amount, f.end()+w.jitter())
		}
		w.sleepUntil(p.life, done)
		p.awaitResume()
	}
	if p.life.Err() != nil {
		return syscall.EIO
	}
	if _, lies := w.find(lyingDisk, p.node, w.now()); syncs && p.power != nil && !lies {
		disktest.Must(w.t, p.power.Hook(op, name))
	}
	if syncs || op == disk.OpReserve || op == disk.OpProbe {
		return disk.ErrSkip
	}
	return nil
}
