package overview

import "fmt"

// outside finds the problems of watched groups, and of controllers.
func (d *diagnosis) outside() {
	inside := map[string]bool{} // These have been judged by more than their commits.
	for _, t := range d.Threads {
		inside[t.Group] = true
	}
	ofGroup := func(g *Group, find func(name string, watcher Client) *Problem) *Problem {
		if inside[g.Group] && g.Members.N > 0 {
			return nil
		}
		p := find("group "+Name(g.Group), Client{ID: g.watcher.ID, Attributes: g.Attributes})
		if p != nil && !d.history.ever(g.watcher, groupHadMembers) {
			p.Critical = false // It may have been abandoned long ago.
		}
		return p
	}
	list(d, "group", d.Groups, func(g *Group) *Problem {
		return ofGroup(g, func(name string, watcher Client) *Problem {
			if g.Members.Known && g.Members.N == 0 {
				return d.waiting(g.Stalled, watcher, "%s: it has no members, and records have waited for %s", name)
			}
			return d.waiting(g.Stalled, watcher, "%s: records wait, and a commit has not moved for %s", name)
		})
	})
	list(d, "retention", d.Groups, func(g *Group) *Problem {
		return ofGroup(g, func(name string, watcher Client) *Problem {
			if len(g.Topics) == 0 {
				return nil
			}
			return atRisk(&g.Topics[0].Backlog, name+" on "+Name(g.Topics[0].Topic), watcher.String())
		})
	})
	list(d, "controller", d.Controllers, func(c *Controller) *Problem {
		p := d.waiting(c.InEvent, c.Client, "%s: the event loop has been in one event for %s", Name(c.ThreadID))
		if p == nil && c.Idle.Known && c.Idle.N < 0.2 {
			return &Problem{Text: fmt.Sprintf("%s: the event loop is idle for only %.0f%% of the time", Name(c.ThreadID), 100*c.Idle.N), Where: c.String()}
		}
		return p
	})
}
