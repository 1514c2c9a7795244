// Package overview turns a collection of kafka-otel's metrics into rows, worst
// first, and says what is wrong in them. The status page, the command's top and
// the demo all show a [Reading].
//
// The JSON names are documented in docs/status.md, so programs rely on them.
package overview
