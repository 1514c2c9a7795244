package grouplag

import (
	"math"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/semconv"
)

func timesOf(limits verdict.Limits) capacity.Times {
	return capacity.Times{Round: limits.Refresh, Limit: limits.StuckAfter}
}

// measure takes the rates from the answers of a round, and asks nothing itself. It takes the lock for a group at a time, so that collection goes on.
func (r *round) measure() {
	var groups []*group
	r.locked(func(c *cluster, now time.Duration) {
		for _, t := range c.topics {
			t.measureInput(timesOf(c.limits), now)
		}
		groups = c.groupsInOrder()
	})
	var m groupMeasure
	for _, g := range groups {
		r.locked(func(c *cluster, now time.Duration) { m.take(c, g, now) })
	}
}

// measureInput waits for every leader, since the sum of the others would pass for a fall.
func (t *topic) measureInput(times capacity.Times, now time.Duration) {
	oldest, newest := time.Duration(math.MaxInt64), time.Duration(0)
	for number := range int32(t.partitions) {
		l := t.logs[number]
		if l == nil || !l.state.End().Known() {
			return
		}
		at := now - l.state.Age(now)
		oldest, newest = min(oldest, at), max(newest, at)
	}
	if t.partitions == 0 || t.missing || !t.input.Due(oldest) {
		return
	}
	var arrived capacity.Step
	for number := range int32(t.partitions) {
		l := t.logs[number]
		arrived.Add(l.measured.Move(l.state.End().Value(), 0))
	}
	t.input.NoteStep(arrived, newest, times)
}

// groupMeasure is the memory that one group's sample leaves to the next.
type groupMeasure struct {
	sample capacity.Sample
	topics []*subscription
}

func (m *groupMeasure) take(c *cluster, g *group, now time.Duration) {
	at, due := g.sampleTime()
	if !due {
		return
	}
	s := &m.sample
	*s = capacity.Sample{At: at, Members: -1, Pooled: g.protocol == semconv.ProtocolShare, Topics: s.Topics[:0], Partitions: s.Partitions[:0]}
	if g.members.OK {
		s.Members = int(g.members.Value)
	}
	m.topics = g.inOrder(m.topics)
	for _, topic := range m.topics {
		switch {
		case !topic.shown():
		case g.waitsFor(topic.topic.name):
			topic.addTo(s, timesOf(c.limits), now)
		default:
			topic.done.Note(0, at, timesOf(g.limits))
		}
	}
	g.reader.Note(s, timesOf(g.limits))
}

// sampleTime is when the commits were read. A sample is due once each has been compared with an end offset again.
func (g *group) sampleTime() (at time.Duration, due bool) {
	oldest := time.Duration(math.MaxInt64)
	for _, s := range g.subscriptions {
		for i := range s.commits {
			if entry := &s.commits[i]; entry.state.Offset().Known() && s.topic.mayHave(entry.partition) {
				oldest, at = min(oldest, entry.state.ReadAt()), max(at, entry.state.ReadAt())
			}
		}
	}
	return at, !g.ended && oldest <= at && g.reader.Due(oldest)
}

func (s *subscription) addTo(sample *capacity.Sample, times capacity.Times, now time.Duration) {
	sample.Topics = append(sample.Topics, capacity.Topic{Name: s.topic.name, Input: s.topic.input.Rate(now, times), Done: &s.done})
	for number := range int32(s.topic.partitions) {
		p := capacity.Partition{Topic: len(sample.Topics) - 1, Number: number}
		if i, committed := s.find(number); committed {
			s.fill(&p, &s.commits[i])
		} else if l := s.topic.logs[number]; l != nil {
			p.End = l.state.End().Value()
			if records := l.state.Length().Value; s.fromStart && sample.Members != 0 {
				p.Lag, p.Waiting = records, records > 0
			} else {
				p.Unknown = records > 0
			}
		}
		if owner := s.ownerOf(number); owner != nil {
			p.Owner = owner.ID
		}
		sample.Partitions = append(sample.Partitions, p)
	}
}

func (s *subscription) fill(p *capacity.Partition, entry *commit) {
	progress, known := entry.log.state.Progress(entry.state)
	if !known {
		p.End, p.Unknown, p.Step = entry.log.state.End().Value(), true, entry.measured.Lose()
		return
	}
	if entry.measured == (capacity.Cursor{}) {
		if s.fromStart && entry.movedAt > 0 { // It is the group's first commit there, so all before it is work.
			entry.measured.Move(progress.Start, progress.Start)
		}
		read := progress.Next - progress.Start
		s.fromStart = s.fromStart || read >= 0 && read < progress.Lag
	}
	p.End, p.Lag, p.Waiting, p.Step = progress.End, progress.Lag, progress.Waiting, entry.measured.Move(progress.Next, progress.Start)
}
