package partition

import (
	"slices"
	"time"
)

// Watched is one partition as seen from outside, with the commits of all the groups that read it.
//
// A look-up has three steps: [Watched.RequestOffsets], [Watched.Answered] and
// [Watched.Publish]. Peeks and searches come between the last two, so that a
// reading does not show a marker as lag while the peek that tells is on its way.
type Watched struct {
	settings *Settings
	log      log
	size     size
	commits  []*GroupCommit

	// wanting are the commits that lacked something at the last answer.
	wanting []*GroupCommit

	// unpublished says that an answer has come, and readings do not show it yet.
	unpublished bool

	content  content
	lastPeek sighting // for a group that comes to the same offset later
	stamps   stamps

	measureAfter time.Duration // when the size of records may next be measured
}

// content is what peeks have shown a log to hold.
type content uint8

const (
	contentUnknown content = iota
	contentPlain
	contentTransactions
)

// NewWatched returns a partition that was first found at now.
func NewWatched(settings *Settings, now time.Duration) Watched {
	return Watched{settings: settings, log: log{answeredAt: now, endAt: now}}
}

// Add takes the commit of another group, which must be the zero value.
func (w *Watched) Add(c *GroupCommit) {
	c.index = int32(len(w.commits))
	w.commits = append(w.commits, c)
}

// Remove is the reverse of Add, and returns how many commits are left.
func (w *Watched) Remove(c *GroupCommit) int {
	last := len(w.commits) - 1
	w.commits[c.index] = w.commits[last]
	w.commits[c.index].index = c.index
	w.commits = slices.Delete(w.commits, last, last+1)
	*c = GroupCommit{} // It may still be among those that want something.
	return last
}

// HasCommits reports whether any group has one here.
func (w *Watched) HasCommits() bool { return len(w.commits) > 0 }

// Configured takes the topic's settings.
func (w *Watched) Configured(config TopicConfig) { w.log.configure(config) }

// Forget drops all that was learnt of a log that no longer exists. The commits went with it.
func (w *Watched) Forget() {
	w.Restart()
	for _, c := range w.commits {
		c.latest, c.latestFresh, c.share = told{}, false, nil
	}
}

// Restart is Forget for a log that has been away, so that the latest commits are those of the new one.
func (w *Watched) Restart() {
	w.log.forget()
	w.log.nextRequest() // No answer belongs to the commits that are to come.
	*w = Watched{settings: w.settings, log: w.log, commits: w.commits}
	for _, c := range w.commits {
		c.restart()
	}
}

// Length is how many offsets lay between the two ends of the log at the last answer.
func (w *Watched) Length() Optional[int64] {
	length := w.log.end.minus(w.log.start)
	return optional(max(length.Value, 0), length.OK)
}

// End is the high watermark at the last answer.
func (w *Watched) End() Offset { return w.log.end }

// Age is the time since the last answered look-up began, or else since the partition was found.
func (w *Watched) Age(now time.Duration) time.Duration { return max(now-w.log.answeredAt, 0) }

// RequestOffsets notes that a look-up of the log's bounds begins. Its answer will
// be compared with the commits as they are now, however they change meanwhile.
func (w *Watched) RequestOffsets(now time.Duration) OffsetsRequest {
	w.Publish(now)
	// An answer to an earlier request could be older than these commits.
	w.log.lastAnswered = w.log.requests
	for _, c := range w.commits {
		c.ask()
	}
	return OffsetsRequest{number: w.log.nextRequest(), began: now, start: w.log.start, end: w.log.end}
}

// Answered applies the answer to the latest request, whose End is the high watermark.
func (w *Watched) Answered(request *OffsetsRequest, bounds Bounds, now time.Duration) {
	if request.number <= w.log.lastAnswered || !bounds.Start.Known() || !bounds.End.Known() {
		return
	}
	truncated := w.log.apply(request, bounds)
	if truncated {
		w.lastPeek = sighting{}
	}
	w.unpublished, w.wanting = true, w.wanting[:0]
	slowest := bounds.End
	for _, c := range w.commits {
		if truncated {
			c.forgetLog()
		}
		if c.shown.position.Known() {
			slowest = lower(slowest, c.shown.position)
		}
		if w.due(c) {
			slowest = lower(slowest, c.follow(&w.log, &w.lastPeek))
		}
	}
	w.log.history.addShared(bounds.End, slowest, request.began)
	w.size.noteEnd(bounds.End, request.began)
	for _, c := range w.commits {
		if w.lagging(c) && (w.wantsPeek(c) || w.wantsDate(c) || w.stampsUnchecked(c, now)) {
			w.wanting = append(w.wanting, c)
		}
	}
	if len(w.wanting) == 0 {
		w.wanting = nil // At first it has had them all.
		w.Publish(now)  // There is nothing to wait for, and the commits are in the CPU's cache.
	}
}

// due reports whether a commit was read for the latest look-up, and lies within the log.
func (w *Watched) due(c *GroupCommit) bool {
	return c.askedFresh && c.asked.offset.Known() && !c.asked.offset.After(w.log.end)
}

func (w *Watched) lagging(c *GroupCommit) bool { return w.due(c) && w.log.end.After(c.ahead.position) }

// learnt lets a slow peek or search show at once, if its look-up is still the latest.
func (w *Watched) learnt() { w.unpublished = w.log.lastAnswered == w.log.requests }

// Publish makes readings show the last answer, with what peeks and searches have found since.
func (w *Watched) Publish(now time.Duration) {
	if !w.unpublished {
		return
	}
	w.unpublished = false
	for _, c := range w.commits {
		if w.due(c) {
			c.publish(&w.log, w.content, w.settings.Refresh, now)
		} else if c.askedFresh {
			c.shown = shown{told: c.asked}
		}
	}
}
