package produce

// Records that are sent again
//
// A Tracker knows the headers that its last 32,768 sends have added, and replaces them on a record that is sent again.
// An application that keeps a record for longer, or gives it to another Tracker, must remove those headers first. A
// stale pipeline header is deleted from a propagation.MapCarrier, and emptied in any other carrier.
