package main

import (
	"os"
	"runtime/debug"
)

// gcPercent is by how much the heap may grow between two collections. By Go's default it doubles. Most of a
// watcher's heap is its commits, which hold no pointers and so cost a collection next to nothing.
const gcPercent = 20

// collectGarbageSooner leaves the choice to a user who has set GOGC.
func collectGarbageSooner() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
