package capacity

import "math"

const (
	// fullLoad is the share of a consumer's speed at which it no longer gains on a backlog to speak of.
	fullLoad = 0.9

	// overload is the share at which it surely falls behind, whatever the doubt in the rates.
	overload = 1.05

	// hotFactor is how many times the others' input a partition must get to be hot.
	hotFactor = 2
)

// sizing is a backlog with a speed.
type sizing struct {
	*backlog
	*outlook
	speed float64
}

// fill adds the consumers needed, and why there are too few. last is the number of the round before.
func (z sizing) fill(f *Forecast, last int) {
	f.Consumers, f.Partitions, f.Input, f.Speed = z.consumers, len(z.tracks), z.input, z.speed
	if z.pooled {
		f.Needed = steadily(z.input/(TargetLoad*z.speed), last)
		if _, lagging := z.laggards(); lagging && f.Needed > z.consumers {
			f.Shortage = FewConsumers
		}
		return
	}
	// A partition has one consumer at most, however much it gets.
	exact, busiest := 0.0, &z.tracks[0]
	for i := range z.tracks {
		k := &z.tracks[i]
		if exact += min(k.input/(TargetLoad*z.speed), 1); k.input > busiest.input {
			busiest = k
		}
	}
	if busiest.input >= fullLoad*z.speed {
		f.Busiest = Busiest{busiest.topic, busiest.number, busiest.input}
	}
	most := z.mostConsumers()
	f.Needed = min(z.spread(steadily(exact, last)), most)

	crowded, lagging := z.laggards()
	if !lagging {
		return
	}
	if crowded > 0 { // By its mean load the group may be large enough, but one consumer must give up a partition.
		f.Needed = max(f.Needed, min(max(divideUp(len(z.tracks), crowded-1), z.consumers+1), most))
	}
	f.Needed = max(f.Needed, min(z.consumers, most))
	switch hot := f.Busiest.Input > 0 && z.isHot(busiest); {
	case hot && crowded == 0:
		f.Shortage, f.Needed = HotPartition, min(z.consumers, most)
	case z.consumers >= most:
		f.Shortage = FewPartitions
	case f.Needed > z.consumers:
		f.Shortage = FewConsumers
	}
}

// mostConsumers is how many can be given work. Some assignors leave a member idle as soon as each topic has one for each partition.
func (z sizing) mostConsumers() int {
	if z.tracks[0].owner != "" && len(z.parts) < z.consumers {
		return len(z.parts)
	}
	return len(z.tracks)
}

// spread raises a number of consumers until the one with the most partitions can keep up with those.
func (z sizing) spread(consumers int) int {
	n, ordinary := len(z.tracks), 0.0
	for i := range z.tracks {
		if k := &z.tracks[i]; !z.isHot(k) {
			ordinary += k.input / float64(n)
		}
	}
	upTo := func(load float64) int {
		enough := consumers
		for enough < n && float64(divideUp(n, enough))*ordinary > load*z.speed {
			enough++
		}
		return enough
	}
	// A leap for a consumer that may just keep up waits until the group has tried the lower number.
	if gaining := upTo(fullLoad); consumers <= z.consumers || gaining <= consumers+max(consumers/5, 1) {
		return gaining
	}
	return upTo(overload)
}

func (z sizing) isHot(k *track) bool {
	others := float64(len(z.tracks) - 1)
	return others > 0 && k.input >= fullLoad*z.speed && k.input >= hotFactor*(z.input-k.input)/others
}

// laggards reports whether any consumer does not gain on its backlog. crowded is the most partitions
// of one such that would gain with fewer, or 0 if that is so for none.
func (z sizing) laggards() (crowded int, lagging bool) {
	for i := range z.parts {
		p := &z.parts[i]
		if p.course != courseGrows && (p.course != courseLevel || p.input < fullLoad*p.done.rate.PerSecond) {
			continue
		}
		lagging = true
		movable, hot := 0.0, false
		for _, k := range p.tracks {
			if z.isHot(k) {
				hot = true
			} else {
				movable += k.input / float64(p.consumers)
			}
		}
		// If only its hot partition is behind, it has time to spare on the others.
		if own := divideUp(len(p.tracks), p.consumers); own > 1 && (movable >= fullLoad*z.speed || !hot && p.input >= fullLoad*z.speed*float64(p.consumers)) {
			crowded = max(crowded, own)
		}
	}
	return crowded, lagging
}

// steadily rounds up, but keeps the last number for as long as exact is close to it.
func steadily(exact float64, last int) int {
	const slack = 0.05
	if n := float64(last); last > 0 && exact > (n-1)*(1-slack) && exact <= n*(1+slack) {
		return last
	}
	return max(int(math.Ceil(exact-0.01)), 1)
}

func divideUp(n, by int) int { return (n + by - 1) / by }
