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

// outlook is what a backlog's parts add up to.
type outlook struct {
	lag, input  float64
	inputSteady bool

	working bool // some consumer is at full speed
	pending bool // some consumer has yet to show whether it is
	stuck   bool

	// burdened says that a consumer at full speed has a backlog which is more than a fixed delay might be.
	burdened bool

	goneAt time.Duration // 0 unless the backlog shrinks
	speed  float64       // of one consumer, and 0 unless it has been measured in this assignment
}

// pressed reports whether the reader is behind, going by an earlier speed while a new assignment has yet to show its own.
func (o *outlook) pressed(speed float64, t Times) bool {
	return o.burdened || o.pending && o.lag > speed*t.settle().Seconds()/2
}

func (b *backlog) outlook(s *Sample, oneLoop bool, t Times) outlook {
	o := b.shareInput(s, t)
	var goneAt time.Duration
	var largestShrinking, largestUntold float64
	shrinks := o.inputSteady
	for i := range b.parts {
		p := &b.parts[i]
		p.judge(s, oneLoop, t)
		o.lag += p.lag
		o.working, o.stuck = o.working || p.working && p.course != courseKeepsUp, p.stuck(s.At, t) || o.stuck
		switch p.course {
		case courseUntold:
			o.pending, largestUntold = true, max(largestUntold, p.lag)
		case courseEases:
			o.burdened, largestUntold = true, max(largestUntold, p.lag)
		case courseShrinks:
			o.burdened, goneAt, largestShrinking = true, max(goneAt, p.goneAt), max(largestShrinking, p.lag)
		case courseLevel, courseGrows:
			o.burdened, shrinks = true, false
		case courseKeepsUp:
		}
	}
	for i := range s.Partitions { // It may be waiting for its turn, with any number of records.
		shrinks = shrinks && (!s.Partitions[i].Unknown || !b.parts[b.tracks[i].part].working)
	}
	// A burst puts a consumer that keeps up behind for a moment, which is no reason to doubt the others.
	if shrinks && !o.stuck && largestUntold <= largestShrinking/2 {
		o.goneAt = goneAt
	}
	o.speed = b.speed()
	return o
}

// shareInput divides each topic's rate among its partitions. That is steadier than a rate for each would be, since producers fill them in turns.
func (b *backlog) shareInput(s *Sample, t Times) outlook {
	o, spreads := outlook{inputSteady: true}, make([]spread, len(s.Topics))
	for i := range s.Partitions {
		spreads[s.Partitions[i].Topic].add(&b.tracks[i].arrived)
	}
	for i := range b.parts {
		b.parts[i].inputDoubt = 0
	}
	for i := range b.tracks {
		k, topic := &b.tracks[i], s.Partitions[i].Topic
		rate := &s.Topics[topic].Input
		portion, doubt := spreads[topic].portion(&k.arrived)
		// The line goes through the tops of the bursts, and a backlog is gone in the lull between two.
		due := rate.due - rate.PerSecond*max(rate.gap-t.Round, 0).Seconds()/2
		k.input, k.doubt, k.due = portion*rate.PerSecond, doubt*rate.PerSecond, portion*due
		b.parts[k.part].inputDoubt += portion * rate.doubt
		o.input += k.input
	}
	changing := 0.0
	for i := range s.Topics {
		if rate := &s.Topics[i].Input; !rate.steady {
			changing += rate.PerSecond
			o.inputSteady = o.inputSteady && rate.Known
		}
	}
	o.inputSteady = o.inputSteady && changing <= o.input/20 // A topic with a record now and then is never steady.
	return o
}

// speed is the mean of the consumers'. One that keeps up is at least as fast as its input, so a single slow one does not stand for all.
func (b *backlog) speed() float64 {
	var sum, measured float64
	for i := range b.parts {
		if p := &b.parts[i]; p.measured() {
			sum, measured = sum+p.speed(), measured+1
		}
	}
	if measured == 0 {
		return 0
	}
	mean := sum / measured
	for i := range b.parts {
		switch p := &b.parts[i]; {
		case p.measured():
		case p.course == courseKeepsUp:
			sum += max(p.input, mean)
		default:
			sum += mean
		}
	}
	return sum / float64(len(b.parts))
}
