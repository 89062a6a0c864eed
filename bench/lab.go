package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"
)

// A product is a server program and the settings that it is measured with.
type product struct {
	name    string
	program string // a key of lab.programs
	flags   []string
}

// peerFlags turn persistence off, and let in the largest crowd.
var peerFlags = []string{"--save", "", "--maxclients", "10100"}

var (
	seepServer      = &product{"Seep", "Seep", nil}
	redisServer     = &product{"Redis", "Redis", peerFlags}
	valkeyServer    = &product{"Valkey", "Valkey", peerFlags}
	redisAppendOnly = &product{"Redis, appendonly", "Redis", []string{"--save", "", "--appendonly", "yes"}}
)

// A lab owns every process and file of a run.
type lab struct {
	*options
	dir      string
	programs map[string]string // paths; a missing peer has none
	cores    []string          // the servers', then the clients'; none where processes cannot be pinned

	servers  []*server
	releases []func()          // of ports
	fixtures map[side]*fixture // by product and load
	fleets   map[*product]*fleet
	tapes    map[side]*tape       // by load and pipeline
	peaks    map[*product]float64 // requests a second
}

func newLab(o *options) (*lab, error) {
	dir, err := os.MkdirTemp("", "seep-bench-")
	return &lab{
		options: o, dir: dir, programs: map[string]string{},
		fixtures: map[side]*fixture{}, fleets: map[*product]*fleet{}, tapes: map[side]*tape{}, peaks: map[*product]float64{},
	}, err
}

// equip finds the programs, builds Seep if need be, and moves this process, and
// so the clients that it starts, off the servers' core.
func (l *lab) equip(ctx context.Context) (err error) {
	if _, err := exec.LookPath(l.benchmark); err != nil {
		log.Printf("throughput rows will fail without redis-benchmark: %v", err)
	}
	for name, program := range map[string]string{"Redis": l.redis, "Valkey": l.valkey} {
		if l.programs[name], err = exec.LookPath(program); err != nil {
			log.Printf("skipping %s: %v", name, err)
		}
	}
	if l.programs["Seep"] = l.seep; l.seep == "" {
		l.programs["Seep"] = filepath.Join(l.dir, "seep")
		if _, err := output(ctx, "go", "build", "-o", l.programs["Seep"], "seep/cmd/seep"); err != nil {
			return err
		}
	}
	l.cores, err = splitCores(ctx)
	return err
}

var versionPattern = regexp.MustCompile(`v=(\S+)`)

// describe says what is being measured, and on what.
func (l *lab) describe(ctx context.Context) (string, error) {
	cpus, cpuErr := cpu.InfoWithContext(ctx)
	ram, ramErr := mem.VirtualMemoryWithContext(ctx)
	kernel, kernelErr := host.KernelVersionWithContext(ctx)
	if err := errors.Join(cpuErr, ramErr, kernelErr); err != nil {
		return "", fmt.Errorf("describe the machine: %w", err)
	}
	var versions []string
	for _, name := range []string{"Seep", "Redis", "Valkey"} {
		if l.programs[name] == "" {
			versions = append(versions, "no "+name)
			continue
		}
		version, err := output(ctx, l.programs[name], "--version")
		if err != nil {
			return "", err
		}
		if short := versionPattern.FindStringSubmatch(version); short != nil {
			version = name + " " + short[1]
		}
		versions = append(versions, strings.TrimSpace(version))
	}
	pinning := "server and client pinned to a core each"
	if l.cores == nil {
		pinning = "nothing pinned"
	}
	return fmt.Sprintf("%s: %s.\n%s, %d logical CPUs, %.0f GiB, %s/%s %s; %s.\nRounds: %d of %v, and %d of each stall, restart and cluster event.",
		time.Now().Format(time.DateOnly), strings.Join(versions, ", "),
		cpus[0].ModelName, runtime.NumCPU(), float64(ram.Total)/(1<<30), runtime.GOOS, runtime.GOARCH, kernel, pinning,
		l.rounds, l.duration, halfAsMany(l.rounds)), nil
}

// fixture gives the batch's server for a side, starting and filling it on first use.
func (l *lab) fixture(ctx context.Context, s side) (*fixture, error) {
	s.pipeline = 0
	if f := l.fixtures[s]; f != nil {
		return f, nil
	}
	srv, err := l.start(ctx, s.product)
	if err != nil {
		return nil, err
	}
	f, err := newFixture(ctx, srv, s.load)
	if err != nil {
		return nil, err
	}
	l.fixtures[s] = f
	return f, srv.awaitIdle(ctx)
}

// tape gives the batch's tape for a side, which is the same for every product.
func (l *lab) tape(s side) *tape {
	if s.product = nil; l.tapes[s] == nil {
		l.tapes[s] = record(s.load, s.pipeline)
	}
	return l.tapes[s]
}

// pin gives the words that run a program on the first n of the lab's cores.
func (l *lab) pin(n int, program string) []string {
	if l.cores == nil {
		return []string{program}
	}
	return []string{"taskset", "-c", strings.Join(l.cores[:n], ","), program}
}

// clear ends the servers of a batch and frees their data and ports.
func (l *lab) clear() error {
	var err error
	for _, s := range l.servers {
		s.kill()
		err = errors.Join(err, os.RemoveAll(s.dir))
	}
	for _, release := range l.releases {
		release()
	}
	l.servers, l.releases = nil, nil
	clear(l.fixtures)
	clear(l.fleets)
	clear(l.tapes)
	clear(l.peaks)
	return err
}

func (l *lab) close() error { return errors.Join(l.clear(), os.RemoveAll(l.dir)) }

// child prepares a process in a group of its own, so that it can be ended
// together with what it forks.
func child(ctx context.Context, argv ...string) *exec.Cmd {
	c := exec.CommandContext(ctx, argv[0], argv[1:]...)
	c.SysProcAttr = childAttributes()
	c.Cancel = func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
	return c
}

// output runs a program to its end and returns what it printed.
func output(ctx context.Context, argv ...string) (string, error) {
	var complaint strings.Builder
	c := child(ctx, argv...)
	c.Stderr = &complaint
	out, err := c.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", argv[0], err, strings.TrimSpace(complaint.String()))
	}
	return string(out), nil
}
