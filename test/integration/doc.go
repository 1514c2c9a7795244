// Package integration tests the module against real programs. The tests need
// the build tag integration; docs/testing.md lists what else they need.
package integration
