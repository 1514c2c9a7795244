package verdict

import (
	"maps"
	"slices"
	"time"
)

// History is what a series of looks at the facts has shown. The zero value has had none.
type History struct {
	looks   uint64
	clients map[Name]*clientHistory
}

// Past is the part of a client's facts that [History] fills in.
type Past struct {
	// busyAt is when it last got through old work.
	busyAt time.Time

	// oldestWaiting is when the oldest record was written that has waited since it last polled, finished or committed.
	oldestWaiting time.Time

	// excused is when waits began that were waits for Kafka or a restore, and until when they were.
	excused span

	stormSince       time.Time
	trend            Trend
	givenUp, dropped share
	refused          []refusal
	jumps            []jump
}

// GroupPast is the same for a watched group.
type GroupPast struct {
	firstSeen, emptyAt, membersAt time.Time

	// ranAt is when it last had a member, or moved a commit.
	ranAt time.Time

	// abandoned says that it may have been dead for long when the watcher first saw it, and has not run since.
	abandoned bool

	// critical is the kind of its stall at the last decision, if that was critical.
	critical Kind

	trend Trend
}

// jump is the offsets that were jumped over in one spell, and when the last were.
type jump struct {
	Jump
	at time.Time
}

type clientHistory struct {
	look     uint64
	past     Past
	workedAt time.Time
	trend    trendHistory
	givenUp  tally
	output   outputHistory
	joins    tally
	jumps    map[string]*jumpHistory
	groups   map[string]*groupHistory
}

type jumpHistory struct {
	before, total int64
	at            time.Time
}

type groupHistory struct {
	look  uint64
	past  GroupPast
	trend trendHistory
}

// Note takes a look at the facts, and fills in their past.
func (h *History) Note(clients []Client, now time.Time) {
	if h.looks++; h.clients == nil {
		h.clients = map[Name]*clientHistory{}
	}
	for i := range clients {
		c := &clients[i]
		own := h.clients[c.Name]
		if own == nil {
			own = new(clientHistory)
			h.clients[c.Name] = own
		}
		own.look = h.looks
		own.note(c, now)
		own.noteGroups(c.Groups, now)
	}
	maps.DeleteFunc(h.clients, func(_ Name, own *clientHistory) bool { return own.look != h.looks })
}

// Learn takes the verdict on the facts of the last look.
func (h *History) Learn(v *Verdict) {
	for i := range v.Subjects {
		s := &v.Subjects[i]
		if !s.Watched {
			if own := h.clients[s.Name]; !s.excused.from.IsZero() {
				own.past.excused = s.excused
			}
			continue
		}
		watcher := s.Name
		watcher.Group = ""
		past := &h.clients[watcher].groups[s.Group].past
		if past.critical = ""; s.has(Critical, Stalled) {
			past.critical = Stalled
		}
	}
}

func (h *clientHistory) note(c *Client, now time.Time) {
	past := &h.past
	past.busyAt = Latest(past.busyAt, busyAt(c))
	// A client that is evicted loses the partition, and with it the age of the record that it hangs on.
	if worked := Latest(c.Handler.FinishedAt, c.Consumer.CommittedAt, c.Consumer.PolledAt); worked.After(h.workedAt) {
		h.workedAt, past.oldestWaiting = worked, time.Time{}
	}
	past.oldestWaiting = Earliest(past.oldestWaiting, oldestWaiting(c))

	past.trend = h.trend.note(backlogOf(c, now), c.Consumer.Forecast.Grows(), c.Limits, now)
	past.givenUp = h.givenUp.note(c.Handler.GivenUp, c.StuckAfter, now)
	past.refused, past.dropped = h.output.note(&c.Producer, c.Limits, now)
	h.noteJumps(c, now)

	const storm = 10
	if h.joins.note(Count{Records: c.Membership.Rebalances}, 3*c.StuckAfter, now).records <= storm {
		past.stormSince = time.Time{}
	} else if past.stormSince.IsZero() {
		past.stormSince = now
	}
	c.Past = *past
}

func (h *clientHistory) noteJumps(c *Client, now time.Time) {
	h.past.jumps = nil
	kept := h.jumps
	if h.jumps = nil; len(c.Consumer.Jumps) > 0 {
		h.jumps = make(map[string]*jumpHistory, len(c.Consumer.Jumps))
	}
	for _, j := range c.Consumer.Jumps {
		own := kept[j.Topic]
		if own == nil {
			own = new(jumpHistory)
		}
		if j.Offsets > own.total {
			if !within(own.at, 3*c.StuckAfter, now) {
				own.before = own.total
			}
			own.total, own.at = j.Offsets, now
		}
		j.Offsets -= own.before
		h.jumps[j.Topic], h.past.jumps = own, append(h.past.jumps, jump{j, own.at})
	}
}

// abandonedAfter is how old the backlog of a group with no members must be, when it is first seen, to be nobody's concern.
const abandonedAfter = 24 * time.Hour

func (h *clientHistory) noteGroups(groups []Group, now time.Time) {
	if h.groups == nil && len(groups) > 0 {
		h.groups = map[string]*groupHistory{}
	}
	for i := range groups {
		g := &groups[i]
		own := h.groups[g.ID]
		if own == nil {
			own = &groupHistory{past: GroupPast{firstSeen: now}}
			h.groups[g.ID] = own
		}
		own.look = h.look
		own.note(g, now)
	}
	maps.DeleteFunc(h.groups, func(_ string, own *groupHistory) bool { return own.look != h.look })
}

func (h *groupHistory) note(g *Group, now time.Time) {
	past := &h.past
	if g.Empty {
		past.emptyAt = now
	} else {
		past.membersAt = now
	}
	past.ranAt = Latest(past.membersAt, g.MovedAt)
	b := groupBacklog(g)
	oldest := age(b.oldest.Since, now)
	switch {
	case !past.ranAt.IsZero() || g.Named:
		past.abandoned = false
	case within(past.firstSeen, g.lookedUp().warning, now):
		undated := g.Lag > 0 && oldest == 0
		past.abandoned = undated || oldest > abandonedAfter || slices.ContainsFunc(g.Partitions, func(p Partition) bool { return p.Lost > 1 })
	}
	past.trend = h.trend.note(&b, g.Forecast.Grows(), g.Limits, now)
	g.Past = *past
}
