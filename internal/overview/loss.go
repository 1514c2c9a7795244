package overview

// atRisk returns the problem of a backlog that retention has passed or nearly has, or nil.
func atRisk(b *Backlog, name, where string) *Problem {
	switch {
	case b.Lost():
		// A single offset may be the marker of the last transaction.
		return &Problem{Text: name + ": retention has deleted " + count(-b.Lead.N, "unread offset"), Where: where, Critical: b.Lead.N < -1, size: -b.Lead.N}
	case b.LossIn.Known && b.LossIn.N < b.LagTime.N/3:
		return &Problem{Text: name + ": retention may delete unread records in " + b.LossIn.words(), Where: where, Critical: true, size: -b.LossIn.N}
	default:
		return nil
	}
}

func (d *diagnosis) retention() {
	list(d, "retention", d.Partitions, func(p *Partition) *Problem { return atRisk(&p.Backlog, p.Name(), p.String()) })
	list(d, "retention", d.Threads, func(t *Thread) *Problem {
		if !d.history.maybe(t.Client, recordExpired, 3*d.limit) {
			return nil
		}
		return &Problem{
			Text:  Name(t.ID) + ": it has jumped over " + count(t.Expired.N, "offset") + " that retention had deleted",
			Where: t.String(), Critical: t.Expired.N > t.Assigned.N,
		}
	})
}
