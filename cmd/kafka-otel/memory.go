package main

import (
	"os"
	"runtime/debug"
)

// gcPercent is by how much the heap may grow between two collections. By Go's default it doubles. A watcher
// keeps most of its heap for ever and is idle nearly all the time, so it is better to spend some CPU than that much memory.
const gcPercent = 15

// collectGarbageSooner leaves the choice to a user who has set GOGC.
func collectGarbageSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
