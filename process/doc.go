package process

// Limits
//
// Past 65,536 records in progress, further ones are counted but left out of process-active-time, and an error says
// so. A timestamp in the future gives a record-e2e-latency of 0, and a start in the future does the same for
// pipeline-latency.
//
// The totals of up to 100 topics stay however quiet they are, so that a rate sees a rare record. With more, a topic's
// totals end after 20 windows without a record. The same holds in package produce.
