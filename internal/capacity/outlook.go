package capacity

import "time"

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
