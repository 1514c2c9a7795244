// Package produce reports a producer's output: the records that were written or
// have failed, and how long the oldest has waited for either. That wait is the only
// sign of an outage where the client retries for ever.
//
// [Wrap] goes around an application's own producer. [Tracker] is the same
// measurement for a producer of any other shape, and is what the adapters use.
//
// # Records that are sent again
//
// A Tracker knows the headers that its last 32,768 sends have added, and replaces them on a record that is sent again.
// An application that keeps a record for longer, or gives it to another Tracker, must remove those headers first. A
// stale pipeline header is deleted from a propagation.MapCarrier, and emptied in any other carrier.
package produce
