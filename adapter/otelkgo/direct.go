package otelkgo

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/fetch"
)

var errUnseenPolls = errors.New("the embedded kgo.Client was polled, and has no group, so lag and lead are absent: poll the otelkgo.Client")

// direct follows the partitions of a consumer without a group. The client
// lists only its topics, so this mirrors the calls that choose partitions.
type direct struct {
	client   *kgo.Client
	observer *observer
	regex    bool
	start    fetch.Offset

	mu      sync.Mutex
	whole   map[string]int32 // topics read in full, with the partitions seen so far
	chosen  map[string]map[int32]fetch.Offset
	removed map[fetch.TopicPartition]bool
}

func newDirect(cl *kgo.Client, o *observer) *direct {
	d := &direct{
		client: cl, observer: o, regex: option[bool](cl, kgo.ConsumeRegex),
		whole: map[string]int32{}, chosen: map[string]map[int32]fetch.Offset{}, removed: map[fetch.TopicPartition]bool{},
	}
	// A client that was built earlier may have been polled since.
	unpolled := o.hooked.Load()
	if unpolled {
		d.start = startOf(option[kgo.Offset](cl, kgo.ConsumeStartOffset))
	}
	if !d.regex {
		d.addPartitions(option[map[string]map[int32]kgo.Offset](cl, kgo.ConsumePartitions), unpolled)
		d.addTopics(option[[]string](cl, kgo.ConsumeTopics))
		d.addTopics(slices.Collect(maps.Keys(option[map[string]*regexp.Regexp](cl, kgo.ConsumeTopics)))) // its type before v1.22.3
	}
	return d
}

func (d *direct) claims(claims []fetch.Claim) (_ []fetch.Claim, complete bool) {
	o := d.observer
	unseenPolls := o.polls.Load() > o.wrappedPolls.Load() && o.hooked.Load()
	if d.client.Context().Err() != nil {
		return claims, o.consumes.Load()
	}
	if unseenPolls && o.started() {
		go o.instruments.Report.Error("follow positions", errUnseenPolls)
	}
	add := func(topic string, partition int32, origin fetch.Offset) {
		tp := fetch.TopicPartition{Topic: topic, Partition: partition}
		claims = append(claims, fetch.Claim{TopicPartition: tp, Origin: origin, InDoubt: unseenPolls})
	}
	topics := d.client.GetConsumeTopics()
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(topics) > 0 || d.regex {
		o.consumes.Store(true)
	}
	complete = o.consumes.Load() // A client that only produces has no assigned-partitions.
	if d.regex && len(d.whole) > len(topics) {
		clear(d.whole) // Topics have gone, and the others are counted again.
	}
	for _, topic := range topics {
		count, whole := d.whole[topic]
		chosen, some := d.chosen[topic]
		if whole || d.regex {
			count = partitionCount(d.client, topic, count)
			d.whole[topic] = count
			for partition := range count {
				add(topic, partition, d.start)
			}
		}
		for partition, origin := range chosen {
			add(topic, partition, origin)
		}
		complete = complete && (whole || some || d.regex)
	}
	return claims, complete
}

// learn adds polled partitions that were chosen without our knowing.
func (d *direct) learn(progress []fetch.Progress) {
	if d.regex {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for i := range progress {
		tp := progress[i].TopicPartition
		if _, whole := d.whole[tp.Topic]; !whole && !d.removed[tp] {
			d.choose(tp, fetch.Offset{})
		}
	}
}

// choose adds a partition, unless it is being read already.
func (d *direct) choose(tp fetch.TopicPartition, origin fetch.Offset) {
	if _, reading := d.chosen[tp.Topic][tp.Partition]; reading {
		return
	}
	d.observer.consumes.Store(true)
	if d.chosen[tp.Topic] == nil {
		d.chosen[tp.Topic] = map[int32]fetch.Offset{}
	}
	d.chosen[tp.Topic][tp.Partition] = origin
	delete(d.removed, tp)
}

// freeze does as the client does when one partition of a whole topic is added
// or removed: the topic keeps the partitions it has, and gains no new ones.
func (d *direct) freeze(topic string) {
	if count, whole := d.whole[topic]; whole {
		delete(d.whole, topic)
		for partition := range partitionCount(d.client, topic, count) {
			d.choose(fetch.TopicPartition{Topic: topic, Partition: partition}, d.start)
		}
	}
}

func (d *direct) addTopics(topics []string) {
	for _, topic := range topics {
		if _, whole := d.whole[topic]; !whole && len(d.chosen[topic]) == 0 {
			d.observer.consumes.Store(true)
			d.whole[topic] = 0
		}
	}
}

func (d *direct) addPartitions(topics map[string]map[int32]kgo.Offset, unpolled bool) {
	for topic, partitions := range topics {
		for partition, offset := range partitions {
			var origin fetch.Offset
			if unpolled {
				origin = startOf(offset)
			}
			d.freeze(topic)
			d.choose(fetch.TopicPartition{Topic: topic, Partition: partition}, origin)
		}
	}
}

// changeDirect applies a change of partitions, and ends the series that it returns.
func (o *observer) changeDirect(change func(d *direct) (ended []fetch.TopicPartition)) {
	if d := o.direct; d != nil && o.instruments != nil && !d.regex {
		d.mu.Lock()
		ended := change(d)
		d.mu.Unlock()
		o.instruments.Fetch.Revoked(ended...)
	}
	o.refresh()
}

// AddConsumeTopics is [kgo.Client.AddConsumeTopics].
func (c *Client) AddConsumeTopics(topics ...string) {
	c.observer.changeDirect(func(d *direct) []fetch.TopicPartition {
		d.addTopics(topics)
		return nil
	})
	c.Client.AddConsumeTopics(topics...)
}

// AddConsumePartitions is [kgo.Client.AddConsumePartitions].
func (c *Client) AddConsumePartitions(partitions map[string]map[int32]kgo.Offset) {
	defer c.observer.refresh()
	c.observer.changeDirect(func(d *direct) []fetch.TopicPartition {
		d.addPartitions(partitions, true)
		return nil
	})
	c.Client.AddConsumePartitions(partitions)
}

// RemoveConsumePartitions is [kgo.Client.RemoveConsumePartitions].
func (c *Client) RemoveConsumePartitions(partitions map[string][]int32) {
	c.Client.RemoveConsumePartitions(partitions)
	c.observer.changeDirect(func(d *direct) (ended []fetch.TopicPartition) {
		for topic, numbers := range partitions {
			for _, partition := range numbers {
				tp := fetch.TopicPartition{Topic: topic, Partition: partition}
				d.freeze(topic)
				delete(d.chosen[topic], partition)
				d.removed[tp], ended = true, append(ended, tp)
			}
		}
		return ended
	})
}

// PurgeTopicsFromConsuming is [kgo.Client.PurgeTopicsFromConsuming].
func (c *Client) PurgeTopicsFromConsuming(topics ...string) {
	c.Client.PurgeTopicsFromConsuming(topics...)
	c.observer.purge(topics)
}

// PurgeTopicsFromClient is [kgo.Client.PurgeTopicsFromClient].
func (c *Client) PurgeTopicsFromClient(topics ...string) {
	c.Client.PurgeTopicsFromClient(topics...)
	c.observer.purge(topics)
}

func (o *observer) purge(topics []string) {
	o.changeDirect(func(d *direct) (ended []fetch.TopicPartition) {
		for _, topic := range topics {
			d.freeze(topic)
			for partition := range d.chosen[topic] {
				ended = append(ended, fetch.TopicPartition{Topic: topic, Partition: partition})
			}
			delete(d.chosen, topic)
			maps.DeleteFunc(d.removed, func(tp fetch.TopicPartition, _ bool) bool { return tp.Topic == topic })
		}
		return ended
	})
}
