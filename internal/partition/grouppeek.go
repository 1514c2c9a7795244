package partition

import (
	"cmp"
	"slices"
	"time"
)

// ahead is what peeks have shown of the offsets from a commit on.
type ahead struct {
	// No record for the application lies between from and position.
	from, position Offset

	record   Offset        // the one that was found, which markers may precede
	triedAt  time.Duration // when the look-up began in which a peek last brought nothing
	minBytes int32         // for the next peek, after one that was not enough
	tried    bool

	found  bool // a record is next
	unsure bool // position is in a run of aborted records, or at an open transaction
}

// sighting is what one peek has shown from an offset on.
type sighting struct {
	ahead
	timestamp Timestamp // of the record that was found
}

func (a *ahead) covers(offset Offset) bool {
	return a.from.Known() && !a.from.After(offset) && !offset.After(a.position)
}

// learn takes what a peek has shown at the commit's position.
func (c *GroupCommit) learn(p *sighting, now time.Duration) {
	c.ahead.position, c.ahead.record, c.ahead.found, c.ahead.unsure = p.position, p.record, p.found, p.unsure
	if p.found {
		c.dating.found(p.position, p.timestamp, true, now)
	}
}

// Record is one that a peek has found for the application.
type Record struct {
	Offset    Offset
	Timestamp Timestamp
}

// GroupPeek is what a read under read_committed has found.
type GroupPeek struct {
	Records []Record // in order
	Next    Offset   // after the data

	// Open says that an open transaction begins at Next.
	Open bool

	// Bytes is the room that a number of Offsets take in the log, if both are above 0.
	Bytes, Offsets int64
}

// wantsPeek reports whether only reading can tell a lagging commit's records from markers.
func (w *Watched) wantsPeek(c *GroupCommit) bool {
	if !w.settings.Peeks || c.ahead.found {
		return false
	}
	few, rest := w.log.end.minus(c.ahead.position).Value <= fewMarkers, c.asked.rest()
	if w.content == contentPlain {
		// A group that commits twice a minute rests most of the time, and is in order.
		return few && rest > 0 || rest >= surveyRefreshes*w.settings.Refresh
	}
	return few || rest > 0 || c.ahead.unsure || !c.shown.position.Known()
}

// WantedPeek returns the read that would tell the most. A request can have a partition only once.
func (w *Watched) WantedPeek(now time.Duration) (_ PeekRequest, wanted bool) {
	var best *GroupCommit
	l := &w.log
	for _, c := range w.wanting {
		untried := !c.ahead.tried || c.ahead.triedAt < l.answeredAt
		if w.settings.Peeks && w.lagging(c) && untried && (w.wantsPeek(c) || w.wantsDate(c) && !c.ahead.found) &&
			(best == nil || w.peeksBefore(c, best)) {
			best = c
		}
	}
	request := PeekRequest{end: l.end, epoch: l.epoch}
	if best != nil {
		request.From, request.MaxBytes = best.ahead.position, best.ahead.minBytes
		request.Small = l.end.minus(request.From).Value <= fewMarkers
		return request, true
	}
	if !w.settings.Peeks || !l.config.measurable() || now < w.measureAfter || len(l.history) == 0 {
		return request, false
	}
	var unread int64
	for _, c := range w.commits {
		if w.lagging(c) {
			unread = max(unread, l.end.minus(c.ahead.position).Value)
		}
	}
	request.From, request.sizeOnly = higher(l.start, At(l.end.Value()-w.size.offsetsIn(UsualPeek))), true
	return request, unread > 0 && w.size.outdated(unread, l.end, l.config.RetentionBytes, w.settings.Refresh, now)
}

// peeksBefore puts first what has not failed, then what may be only markers. Commits that keep moving then take
// turns. Last comes the lower offset, since that read may reach the higher one too.
func (w *Watched) peeksBefore(a, b *GroupCommit) bool {
	many := func(c *GroupCommit) int64 { return min(w.log.end.minus(c.ahead.position).Value/(fewMarkers+1), 1) }
	return cmp.Or(
		cmp.Compare(a.ahead.triedAt, b.ahead.triedAt), cmp.Compare(many(a), many(b)),
		cmp.Compare(a.dating.foundAt, b.dating.foundAt), cmp.Compare(a.ahead.position.code, b.ahead.position.code),
	) < 0
}

// Peeked applies the result of a read to every commit that it reaches. A read that has failed has an empty result.
func (w *Watched) Peeked(request *PeekRequest, peek *GroupPeek, now time.Duration) {
	if request.epoch != w.log.epoch {
		return
	}
	perOffset := (&Peek{Found: len(peek.Records) > 0, Bytes: peek.Bytes, Offsets: peek.Offsets}).bytesPerOffset()
	if request.sizeOnly {
		w.size.measuredEnd(perOffset, 0, request.end, now)
		w.measureAfter = now + w.settings.Refresh/2
		return
	}
	w.learnt()
	w.size.measuredAnywhere(perOffset, 0)
	if covered := peek.Next.minus(request.From).Value; covered > int64(len(peek.Records)) || peek.Open {
		w.content = contentTransactions
	} else if covered > 0 {
		w.content = max(w.content, contentPlain)
	}
	for _, c := range w.commits {
		a := &c.ahead
		if !w.lagging(c) || a.found || request.From.After(a.position) {
			continue
		}
		from := a.position
		if shown, reached := peek.at(from, request.end); reached {
			c.learn(&shown, now)
			w.lastPeek = shown
		}
		if from == request.From && !a.found {
			a.minBytes = min(4*request.MaxBytes, LargestPeek)
			if a.position == from {
				a.tried, a.triedAt = true, w.log.answeredAt
			}
		}
	}
}

// at returns what a peek shows from an offset on. It stops at end, which is the
// one that the commit is compared with.
func (p *GroupPeek) at(from, end Offset) (_ sighting, reached bool) {
	i, _ := slices.BinarySearchFunc(p.Records, from, func(r Record, o Offset) int { return cmp.Compare(r.Offset.code, o.code) })
	switch {
	case i < len(p.Records) && end.After(p.Records[i].Offset):
		return sighting{ahead{from: from, position: from, record: p.Records[i].Offset, found: true}, p.Records[i].Timestamp}, true
	case p.Next.After(from) || p.Open && p.Next.Known():
		to := higher(lower(p.Next, end), from)
		return sighting{ahead: ahead{from: from, position: to, unsure: to != end}}, true
	default:
		return sighting{}, false
	}
}
