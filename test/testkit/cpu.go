//go:build unix

package testkit

import (
	"syscall"
	"time"
)

// ProcessCPU returns the CPU time that the process has used, on all its threads.
func ProcessCPU() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err) // It fails only for bad arguments.
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
