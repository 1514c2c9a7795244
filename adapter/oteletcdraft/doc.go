package oteletcdraft

// An event is a Ready, which may hold many proposals and has no queue time. A Ready shows the term and the commit
// index only when one of them changes, so after a restart both are absent until then.
