package main

import (
	"context"
	"syscall"
)

// splitCores returns no core, as macOS cannot pin a process.
func splitCores(context.Context) (cores []string, err error) { return nil, nil }

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
