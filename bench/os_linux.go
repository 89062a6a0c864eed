package main

import (
	"context"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// splitCores pins this process to the second core that it may use, and returns
// the first, which is for the servers, and that one. With a single core it returns none.
func splitCores(ctx context.Context) (cores []string, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		return nil, err
	}
	for core := 0; len(cores) < 2; core++ {
		if allowed.IsSet(core) {
			cores = append(cores, strconv.Itoa(core))
		}
	}
	_, err = output(ctx, "taskset", "-a", "-c", "-p", cores[1], strconv.Itoa(os.Getpid()))
	return cores, err
}

// childAttributes has the kernel end a child even if this process is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
