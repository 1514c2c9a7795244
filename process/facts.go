package process

import (
	"time"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
)

// describe adds the work of this Tracker to its client's facts.
func (t *Tracker) describe(c *verdict.Client, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.used {
		return
	}
	c.Used = true
	h, o := &c.Handler, &t.outcomes
	t.describeActive(h)
	sweeps := o.sweepDue(c.Notice()/2, t.set.Elapsed(now))
	for name, topic := range t.topics.All() {
		for _, p := range topic.partitions {
			if p.highest >= 0 || p.at > 0 {
				h.FinishedAt = verdict.Latest(h.FinishedAt, t.set.At(p.at))
			}
			if f := p.failures; f != nil && f.retry >= 0 {
				h.Retries = append(h.Retries, t.retryOf(name, p, h, now))
			}
			if p.failures != nil && sweeps {
				o.sweep(name, p)
			}
		}
	}
	if o.records > 0 {
		h.EndedAt = verdict.Latest(h.EndedAt, t.set.At(t.endedAt))
	}
	if o.err != nil {
		h.FailedAt = verdict.Latest(h.FailedAt, t.set.At(o.failedAt))
		h.GivenUp.Place, h.GivenUp.FailedAt = o.givenUp.Place, verdict.Latest(h.GivenUp.FailedAt, t.set.At(min(o.sweeps[1].at, o.failedAt)))
	}
	h.GivenUp.Records, h.GivenUp.Failures = h.GivenUp.Records+o.givenUp.Records, h.GivenUp.Failures+o.givenUp.Failures
}

// describeActive keeps the oldest record of each partition.
func (t *Tracker) describeActive(h *verdict.Handler) {
	if t.active.Len() == 0 {
		return
	}
	index := map[instrument.Partition]int{}
	for record := range t.active.All() {
		w := verdict.Work{Place: record.place(), Since: t.set.At(record.began), Lowest: record.offset}
		if record.timestamp > 0 {
			w.Written = time.Unix(0, int64(record.timestamp))
		}
		h.BeganAt = verdict.Latest(h.BeganAt, w.Since)
		key := instrument.Partition{Topic: record.topic, Partition: record.partition}
		i, seen := index[key]
		if !seen {
			index[key], h.Active = len(h.Active), append(h.Active, w)
			continue
		}
		old := &h.Active[i]
		if w.Lowest < 0 || 0 <= old.Lowest && old.Lowest < w.Lowest {
			w.Lowest = old.Lowest
		}
		if old.Lowest, old.Written = w.Lowest, verdict.Earliest(old.Written, w.Written); w.Since.Before(old.Since) || w.Since.Equal(old.Since) && w.Offset < old.Offset {
			old.Place, old.Since = w.Place, w.Since
		}
	}
}

func (t *Tracker) retryOf(topic string, p *progress, h *verdict.Handler, now time.Time) verdict.Retry {
	f := p.failures
	r := verdict.Retry{
		Place: verdict.Place{Topic: topic, Partition: p.number, Offset: f.retry},
		Tries: verdict.Tries{Since: t.set.At(f.since), Last: t.set.At(f.last), Gap: f.gap},
	}
	for _, w := range h.Active {
		if w.Place == r.Place {
			r.Last = now
		}
	}
	return r
}

func (t *Tracker) noteFinished(into instrument.Finished) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, topic := range t.topics.All() {
		for number, p := range topic.partitions {
			into.Note(instrument.Partition{Topic: name, Partition: number}, instrument.Progress{At: t.set.At(p.at), Highest: p.highest})
		}
	}
}
