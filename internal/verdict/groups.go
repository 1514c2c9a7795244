package verdict

import (
	"slices"
	"time"
)

// judgeGroup goes by a group's commits, which outlive its processes.
func (d *decision) judgeGroup(watcher *Client, g *Group) Subject {
	name := watcher.Name
	name.Group = g.ID
	s := Subject{Name: name, Limits: g.Limits, Cluster: watcher.Cluster, Watched: true, Named: g.Named, OtherTool: g.OtherTool, RanAt: g.Past.ranAt, Forecast: g.Forecast}
	if len(g.Partitions) == 0 {
		return s
	}
	inside := d.membersOf(&s)
	for _, member := range inside {
		s.adoptLimits(member.Limits)
	}
	if !slices.ContainsFunc(inside, func(member *Subject) bool { return member.stuck(Warning) || member.has(Critical, Failing) }) {
		d.judgeCommits(&s, g, inside)
	}
	// A member knows more of its own backlog, and a job with a maximum delay may let its own grow between two runs.
	if b := groupBacklog(g); len(inside) == 0 || g.Empty {
		if s.MaxDelay > 0 && d.kindOf(&s, g) == Down {
			b.trend.growingSince = time.Time{}
		}
		judgeBacklog(&s, &b, d.now)
	}
	for i := range s.Problems {
		p := &s.Problems[i]
		p.sentence = "{who}: " + p.sentence
		if j := slices.IndexFunc(g.Partitions, func(other Partition) bool { return other.Place == p.Place }); j >= 0 {
			p.Owner = g.Partitions[j].Owner
		}
		if g.Past.abandoned { // Its stalls keep their levels, for the rules, which remember what an earlier watcher saw.
			p.Level, s.Level = Warning, Warning
		}
	}
	return s
}

// membersOf returns the clients of this process that are in a watched group.
func (d *decision) membersOf(group *Subject) (members []*Subject) {
	for _, t := range d.trials {
		s := &t.subject
		same := s.Cluster == group.Cluster || s.Cluster == "" || group.Cluster == ""
		if !s.Watcher && s.Group == group.Group && s.Group != "" && same && (s.Cluster != "" && group.Cluster != "" || s.Attributes == group.Attributes) {
			members = append(members, s)
		}
	}
	return members
}

// adoptLimits lets a service's own limits hold for the view from outside too.
func (s *Subject) adoptLimits(service Limits) {
	if service.Chosen {
		s.StuckAfter = service.StuckAfter
	}
	if service.MaxDelay > 0 {
		s.MaxDelay = service.MaxDelay
	}
}

// kindOf tells a group that is dead, or keeps crashing, from one whose members are stuck. Members that come and go do not change it.
func (d *decision) kindOf(s *Subject, g *Group) Kind {
	staysStalled := g.Past.critical == Stalled && within(g.Past.membersAt, s.StuckAfter, d.now)
	if (g.Empty || within(g.Past.emptyAt, s.StuckAfter, d.now)) && !staysStalled {
		return Down
	}
	return Stalled
}

func (d *decision) judgeCommits(s *Subject, g *Group, inside []*Subject) {
	kind := d.kindOf(s, g)
	for i := range g.Partitions {
		p := &g.Partitions[i]
		if p.UnreadSince.IsZero() || slices.ContainsFunc(inside, func(member *Subject) bool { return member.excuses(p.Place) }) {
			continue
		}
		w := Wait{Place: p.Place, Since: p.UnreadSince, Kind: kind, Owner: p.Owner}
		if g.Past.trend.shrinks { // While the whole backlog falls, the partition may be waiting for its turn.
			movedAt := g.MovedAt
			if p.Owner != nil {
				movedAt = p.Owner.MovedAt
			}
			w.Since = Latest(w.Since, movedAt)
		}
		rest := age(w.Since, d.now)
		fromStart := w.Since.Sub(g.Past.firstSeen) <= s.lookedUp().warning && rest >= s.Notice()/4
		if fromStart && (s.StartWait.Since.IsZero() || w.Since.Before(s.StartWait.Since)) {
			s.StartWait = w
		}
		if g.Empty && g.Past.ranAt.IsZero() { // It died before the watcher began, so only its records can tell when.
			w.Since = Earliest(w.Since, p.OldestUnread)
		}
		if w.Level = d.levelOfRest(s, p, w, rest); w.Level > None {
			s.Stalls = append(slices.Grow(s.Stalls, len(g.Partitions)-i), w)
			s.add(d.resting(g, p, w, fromStart))
		}
	}
	if len(s.Problems) > 0 {
		s.Problems[0].More += g.Unlisted
	}
}

// resting gives the records' own age where that is known. A commit carries no time, so a rest that
// was there from the start may be much longer than the watcher has run.
func (d *decision) resting(g *Group, p *Partition, w Wait, fromStart bool) Problem {
	problem := timed(w.Kind, w.Level, w.Place, w.Since, d.now, "")
	switch dated := !p.OldestUnread.IsZero(); {
	case g.Empty && dated:
		problem.sentence, problem.time = "it has no members, and records on {place} have waited for {time}", age(p.OldestUnread, d.now)
	case g.Empty:
		problem.sentence = "it has no members, and records on {place} have waited for at least {time}"
	case dated && fromStart:
		problem.sentence, problem.waited = "records on {place} have waited for {waited}, and the commit has not moved for at least {time}", age(p.OldestUnread, d.now)
	case dated:
		problem.sentence, problem.waited = "records on {place} have waited for {waited}, and the commit has not moved for {time}", age(p.OldestUnread, d.now)
	default:
		problem.sentence = "records on {place} have waited for at least {time}, and the commit has not moved"
	}
	return problem
}

// levelOfRest takes the time for which the commit was seen to rest. A group that is between two processes is empty too.
func (d *decision) levelOfRest(s *Subject, p *Partition, w Wait, rest time.Duration) Level {
	seen := rest >= s.Notice()
	if w.Kind == Down && s.MaxDelay > 0 {
		if seen && age(Earliest(w.Since, p.OldestUnread), d.now) > s.MaxDelay {
			return Critical
		}
		return None
	}
	level := s.lookedUp().level(age(w.Since, d.now))
	if !seen {
		return min(level, Warning)
	}
	return level
}

func (s *Subject) excuses(at Place) bool {
	return slices.ContainsFunc(s.Evidence, func(e Evidence) bool { return e.Topic == "" || e.Topic == at.Topic && e.Partition == at.Partition })
}
