package fetch

// assignment is the set of owned partitions, guarded by the Tracker's lock.
type assignment struct {
	topics map[string]*topic
	all    []*partition

	// recent saves hashing the name when one topic is asked for repeatedly.
	recent *topic
}

type topic struct {
	name       string
	partitions map[int32]*partition
}

func (a *assignment) topic(name string) *topic {
	if a.recent == nil || a.recent.name != name {
		a.recent = a.topics[name]
	}
	return a.recent
}

func (a *assignment) find(tp TopicPartition) *partition {
	if t := a.topic(tp.Topic); t != nil {
		return t.partitions[tp.Partition]
	}
	return nil
}

func (a *assignment) add(p *partition) {
	t := a.topic(p.Topic)
	if t == nil {
		t = &topic{name: p.Topic, partitions: map[int32]*partition{}}
		a.topics[p.Topic] = t
	}
	t.partitions[p.Partition] = p
	p.index = len(a.all)
	a.all = append(a.all, p)
}

// remove moves the last partition of all into the place of p.
func (a *assignment) remove(p *partition) {
	last := len(a.all) - 1
	a.all[p.index] = a.all[last]
	a.all[p.index].index = p.index
	a.all[last], a.all, p.index = nil, a.all[:last], -1

	t := a.topic(p.Topic)
	delete(t.partitions, p.Partition)
	if len(t.partitions) == 0 {
		delete(a.topics, p.Topic)
		a.recent = nil
	}
}
