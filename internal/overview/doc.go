// Package overview turns a collection of kafka-otel's metrics into rows, worst first, and puts the
// provider's verdict beside them. The status page, the command's top and the demo all show a [Reading].
//
// The JSON names are documented in docs/troubleshooting.md, so programs rely on them.
package overview
