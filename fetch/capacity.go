package fetch

import (
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// pace follows whether a consumer keeps up. Only the refresher's goroutine uses it.
type pace struct {
	reader     capacity.Reader
	sample     capacity.Sample
	inputs     []capacity.Meter // in the order of the sample's topics
	partitions []partitionPace  // and of its partitions
}

type partitionPace struct {
	*ownedPartition

	// workedTo is from when the last refresh began, which is when the end offset that is known now was asked for.
	workedTo partition.Offset

	progress    partition.Progress
	end, worked capacity.Cursor
}

// forecast is the latest that the refresher has made.
type forecast struct {
	capacity.Forecast
	at time.Duration
}

func (f forecast) read(now time.Duration) capacity.Forecast {
	f.CatchUp = max(f.CatchUp-(now-f.at), 0)
	return f.Forecast
}

// measure takes a sample of the refresh that began at began, and has just ended. It asks nothing of the cluster.
func (r *refresher) measure(began, now time.Duration) {
	c, m := r.consumer, &r.pace
	var changed []*ownedPartition
	var same, commits bool
	c.locked(func() {
		same = len(c.assignment.all) == len(m.partitions) && !slices.ContainsFunc(m.partitions, func(p partitionPace) bool { return p.revoked() })
		commits = c.past.committedAt.OK
		if !same && slices.ContainsFunc(c.assignment.all, func(p *ownedPartition) bool { return p.state.HandedAny() }) { // Until then there is no pace.
			changed = slices.Clone(c.assignment.all)
		}
	})
	if !same {
		m.reassign(changed)
	}
	complete := true
	c.inStrides(len(m.partitions), func(i int) {
		p := &m.partitions[i]
		progress, known := p.state.Progress(p.workedTo, began)
		p.progress, complete = progress, complete && known && !p.inDoubt && !c.unconfirmed(p.ownedPartition)
		var finished partition.Offset
		if done, ok := r.finished[instrument.Partition(p.TopicPartition)]; ok && done.Highest >= 0 {
			finished = partition.At(done.Highest + 1)
		}
		p.workedTo = p.state.WorkedTo(finished, commits || len(r.finished) > 0)
	})
	times := capacity.Times{Round: c.settings.Refresh, Limit: c.set.StuckAfter()}
	if complete && len(m.partitions) > 0 {
		m.note(began, times)
	}
	latest := forecast{m.reader.Forecast(now, times), now}
	c.locked(func() { c.forecast = latest })
}

// reassign begins afresh, since neither the input nor the work of other partitions says anything of these.
func (m *pace) reassign(owned []*ownedPartition) {
	slices.SortFunc(owned, func(a, b *ownedPartition) int {
		return instrument.Partition(a.TopicPartition).Compare(instrument.Partition(b.TopicPartition))
	})
	*m = pace{sample: capacity.Sample{Members: 1, Partitions: make([]capacity.Partition, len(owned))}, partitions: make([]partitionPace, len(owned))}
	s := &m.sample
	for i, p := range owned {
		if i == 0 || p.Topic != owned[i-1].Topic {
			s.Topics, m.inputs = append(s.Topics, capacity.Topic{Name: p.Topic, Done: new(capacity.Meter)}), append(m.inputs, capacity.Meter{})
		}
		m.partitions[i].ownedPartition, s.Partitions[i] = p, capacity.Partition{Topic: len(s.Topics) - 1, Number: p.Partition}
	}
}

func (m *pace) note(at time.Duration, times capacity.Times) {
	s, arrived := &m.sample, make([]capacity.Step, len(m.inputs))
	for i := range m.partitions {
		p, sampled := &m.partitions[i], &s.Partitions[i]
		sampled.End, sampled.Lag, sampled.Waiting = p.progress.End, p.progress.Lag, p.progress.Waiting
		sampled.Step = p.worked.Move(p.progress.Next, p.progress.Start)
		arrived[sampled.Topic].Add(p.end.Move(p.progress.End, 0))
	}
	for i := range m.inputs {
		m.inputs[i].NoteStep(arrived[i], at, times)
		s.Topics[i].Input = m.inputs[i].Rate(at, times)
	}
	s.At = at
	m.reader.Note(s, times)
}
