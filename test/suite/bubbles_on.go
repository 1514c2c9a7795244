//go:build synctests

package suite

// Bubbles says whether a cluster can be used on a fake clock. That takes franz-go's build tag
// "synctests", which gives it locks that let the clock move while a goroutine waits for one.
const Bubbles = true
