// Package verdict decides what is wrong in a process. The metrics status-level and problem-level, the
// alerts, the status page and the health check all repeat that decision. It has no lock, goroutine or clock.
//
// A decision has three parts:
//
//  1. The trackers fill in one [Client] for each client, with times and plain statements.
//  2. [History.Note] adds what only a series of looks can show, such as a backlog that grows.
//  3. [Decide] turns those facts into a [Verdict], and changes nothing.
//
// [History.Learn] then keeps the little of that verdict that the next one needs.
//
// The table in steps.go is the heart. Each row finds the waits of one step, and a
// cause stands before the symptoms that it explains. These hold for any facts, which a test checks:
//
//  1. A cause hides its symptoms.
//  2. More waiting never lowers a client's level.
//  3. Progress clears it.
//
// A cause must have begun before its symptom, or within a fifth of the limit after it, so an outage does not
// excuse a handler that already hung. What an outage held up gets the whole limit again afterwards.
//
// A record that failed counts toward [Failing] once the application has gone on to later
// records, and a tenth to a fifth of the limit has passed without a success for it.
//
// A watched group is abandoned, and its problems are only warnings, if it had no members when the watcher
// began, and its backlog was then over a day old, of unknown age or partly deleted. A limit that the
// watcher is given for a pattern says that someone cares for those groups, and ends that. One for all groups does not.
//
// Throughout, the zero time says that something is not so, or is not known to be.
package verdict
