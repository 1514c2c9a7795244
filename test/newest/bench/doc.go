// Package bench measures what kafka-otel costs, beside a baseline in the same
// run. docs/performance.md has the command and the figures.
package bench
