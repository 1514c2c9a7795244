package capacity

import "time"

// backlog follows one assignment of a reader that is behind.
type backlog struct {
	tracks []track // in the order of the sample's partitions
	parts  []part

	members   int // as the samples give them
	consumers int // the same, or else the owners
	pooled    bool

	// sharesSince is, for each topic, since when its partitions' shares of the input have been counted.
	sharesSince []time.Duration
}

// track follows one partition.
type track struct {
	topic  string
	number int32
	owner  string
	part   int

	end, lag int64

	// arrived is its share of the topic's input. done is its share of its part's work, for as long as it has had some in each step.
	arrived, done share

	// input and due are its share of those of the topic's Rate, and doubt is that of the share alone.
	input, doubt, due float64

	waitingSince time.Duration // since when records have waited with no move, and 0 if none do
	movingSince  time.Duration // since when it has moved in each of its part's steps, and 0 if it has missed the last
	passedOver   bool          // it has rested while others moved side by side, so it does not wait for a turn
	behind       bool          // at its last move
}

// ownerOf is empty where owners mean nothing: a group with no members keeps its last, and a pool has none.
func (s *Sample) ownerOf(p *Partition) string {
	if s.Members == 0 || s.Pooled {
		return ""
	}
	return p.Owner
}

// newBacklog begins at a time. The first step of each consumer is taken to be from then.
func newBacklog(s *Sample, from time.Duration) backlog {
	b := backlog{tracks: make([]track, len(s.Partitions)), members: s.Members, pooled: s.Pooled, sharesSince: make([]time.Duration, len(s.Topics))}
	byOwner := map[string]int{}
	for i := range s.Partitions {
		p := &s.Partitions[i]
		owner := s.ownerOf(p)
		index, known := byOwner[owner]
		if alone := owner == "" && !s.Pooled && s.Members >= len(s.Partitions); !known || alone {
			index, byOwner[owner] = len(b.parts), len(b.parts)
			b.parts = append(b.parts, part{consumers: 1, movedAt: from})
		}
		b.tracks[i] = track{topic: s.Topics[p.Topic].Name, number: p.Number, owner: owner, part: index, end: p.End}
		b.tracks[i].wait(p, s.At)
		b.parts[index].tracks = append(b.parts[index].tracks, &b.tracks[i])
		b.sharesSince[p.Topic] = s.At
	}
	b.consumers = s.Members
	if _, nameless := byOwner[""]; nameless && len(b.parts) == 1 && s.Members > 0 {
		b.parts[0].consumers = s.Members
	} else if s.Members < 0 && nameless {
		b.consumers = 0
	} else if s.Members < 0 {
		b.consumers = len(b.parts)
	}
	return b
}

// follows reports whether s is of the same partitions, with the same owners.
func (b *backlog) follows(s *Sample) bool {
	if len(s.Partitions) != len(b.tracks) || len(s.Topics) != len(b.sharesSince) || s.Pooled != b.pooled || s.Members >= 0 && s.Members != b.members {
		return false
	}
	for i := range b.tracks {
		if k, p := &b.tracks[i], &s.Partitions[i]; k.number != p.Number || k.topic != s.Topics[p.Topic].Name || k.owner != s.ownerOf(p) || p.End < k.end {
			return false
		}
	}
	return true
}

func (k *track) wait(p *Partition, at time.Duration) {
	switch k.lag = p.Lag; {
	case !p.Waiting:
		k.waitingSince, k.passedOver = 0, false
	case k.waitingSince == 0 || p.Records > 0:
		k.waitingSince, k.passedOver = max(at, 1), false
	}
}

func (b *backlog) note(s *Sample, elapsed time.Duration, t Times) {
	arrived := make([]int64, len(s.Topics))
	for i := range s.Partitions {
		p, k := &s.Partitions[i], &b.tracks[i]
		arrived[p.Topic] += p.End - k.end
		b.parts[k.part].step += p.Records
	}
	keep := keeping(elapsed, t)
	for i := range s.Partitions {
		p, k := &s.Partitions[i], &b.tracks[i]
		if s.Topics[p.Topic].Input.changedAt > b.sharesSince[p.Topic] { // The surge that has begun or ended may be one partition's.
			k.arrived = share{}
		}
		k.arrived.add(p.End-k.end, arrived[p.Topic], keep)
		b.parts[k.part].noteTrack(k, p, s.At, t)
		k.end = p.End
		k.wait(p, s.At)
	}
	for i := range s.Topics {
		if s.Topics[i].Input.changedAt > b.sharesSince[i] {
			b.sharesSince[i] = s.At
		}
	}
	for i := range b.parts {
		b.parts[i].endRound(s.At, t)
	}
}
