// Package process reports a stream thread's work on records: how long each takes,
// how many fail, and how long ago they were written (KIP-613). Records in progress
// count, so a handler that is stuck shows while lag is 0.
//
// [Wrap] goes around an application's own handler. [Tracker] is the same
// measurement for work of any other shape, and is what the adapters use.
//
// # Limits
//
// Past 65,536 records in progress, further ones are counted but left out of process-active-time, and an error says
// so. A timestamp in the future gives a record-e2e-latency of 0, and a start in the future does the same for
// pipeline-latency.
//
// The totals of up to 100 topics stay however quiet they are, so that a rate sees a rare record. With more, a topic's
// totals end after 20 windows without a record. The same holds in package produce.
package process
