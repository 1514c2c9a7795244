package grouplag

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/lookup"
	"github.com/kafkaotel/kafka-otel/internal/partition"
)

// followUps is how many peeks and searches may follow a leader's answer.
type followUps struct {
	peeks, requests int
	within          time.Duration
}

var (
	usualFollowUps = followUps{peeks: 1, requests: 2, within: lookup.Deadline}

	// A new watcher has no history to go by, and may be read only once.
	firstFollowUps = followUps{peeks: 4, requests: 40, within: 2 * time.Second}
)

func wallClock() partition.Timestamp { return partition.TimestampOf(time.Now()) }

// askLeader looks up the ends of a broker's logs, and then what those leave open.
func (r *round) askLeader(broker int32, logs []*log) {
	logs = r.askBounds(broker, logs)
	publish := func() {
		r.eachLog(len(logs), func(i int, now time.Duration) { logs[i].state.Publish(now) })
	}
	defer publish()
	defer time.AfterFunc(r.grace(), publish).Stop()

	left := usualFollowUps
	if r.number == 0 {
		left = firstFollowUps
	}
	deadline := r.set.Now() + left.within
	for first := true; left.peeks > 0 && r.set.Now() < deadline && r.peek(broker, logs, first); first = false {
		left.peeks, left.requests = left.peeks-1, left.requests-1
	}
	for left.requests > 0 && r.set.Now() < deadline && r.search(broker, logs) {
		left.requests--
	}
}

// eachLog calls f under the lock, which it gives up now and then for collection.
func (r *round) eachLog(n int, f func(i int, now time.Duration)) {
	const stride = 256
	for from := 0; from < n; from += stride {
		r.locked(func(_ *cluster, now time.Duration) {
			for i := from; i < min(from+stride, n); i++ {
				f(i, now)
			}
		})
	}
}

// askBounds returns the logs that were answered.
func (r *round) askBounds(broker int32, logs []*log) (answered []*log) {
	r.do(fmt.Sprintf("look up offsets at broker %d", broker), func(ctx context.Context) error {
		partitions, requests := make([]TopicPartition, len(logs)), make([]partition.OffsetsRequest, len(logs))
		r.eachLog(len(logs), func(i int, now time.Duration) {
			partitions[i], requests[i] = logs[i].TopicPartition, logs[i].state.RequestOffsets(now)
		})
		answers, err := r.source.Bounds(ctx, broker, partitions)
		byPartition := make(map[TopicPartition]*Bounds, len(answers))
		for i := range answers {
			byPartition[answers[i].TopicPartition] = &answers[i]
		}
		answered = make([]*log, 0, len(answers))
		r.eachLog(len(logs), func(i int, now time.Duration) {
			if answer := byPartition[logs[i].TopicPartition]; answer != nil {
				logs[i].state.Answered(&requests[i], partition.Bounds{Start: partition.At(answer.Start), End: partition.At(answer.End)}, now)
				answered = append(answered, logs[i])
			}
		})
		return err
	})
	return answered
}

// peek reports whether it has made a request. The first of a round needs the budget's leave.
func (r *round) peek(broker int32, logs []*log, first bool) (asked bool) {
	var peeks []lookup.Peek[*log]
	denied := r.runner.DeniedTopics(lookup.Read)
	r.eachLog(len(logs), func(i int, now time.Duration) {
		if request, wanted := logs[i].state.WantedPeek(now); wanted && !denied[logs[i].Topic] {
			peeks = append(peeks, lookup.Peek[*log]{Partition: logs[i], Request: request, LastAt: logs[i].peekedAt})
		}
	})
	if len(peeks) == 0 || first && !r.runner.Budget.Take(broker) {
		return false
	}
	peeks = lookup.Ration(peeks)
	r.do(fmt.Sprintf("read records at broker %d", broker), func(ctx context.Context) error {
		asked = true
		var wanted, measured int64
		reads := make([]Read, len(peeks))
		for i, p := range peeks {
			reads[i] = Read{p.Partition.TopicPartition, p.Request.From.Value(), p.Request.MaxBytes}
			wanted += int64(p.Request.MaxBytes)
		}
		ctx, finish := r.runner.Budget.Meter(ctx, broker)
		answers, err := r.source.Peek(ctx, broker, reads)
		results := make(map[TopicPartition]partition.GroupPeek, len(answers))
		for _, a := range answers {
			results[a.TopicPartition], measured = a.result(), measured+max(a.Bytes, 0)
		}
		finish(cmp.Or(measured, wanted))
		r.eachLog(len(peeks), func(i int, now time.Duration) {
			l := peeks[i].Partition
			l.peekedAt = now
			l.state.Peeked(&peeks[i].Request, new(results[l.TopicPartition]), now)
		})
		return err
	})
	return asked
}

func (p *Peek) result() partition.GroupPeek {
	records := make([]partition.Record, len(p.Records))
	for i, record := range p.Records {
		records[i] = record.result()
	}
	return partition.GroupPeek{Records: records, Next: partition.At(p.Next), Open: p.Open, Bytes: p.Bytes, Offsets: p.Offsets}
}

func (r Record) result() partition.Record {
	return partition.Record{Offset: partition.At(r.Offset), Timestamp: partition.TimestampOf(r.Timestamp)}
}

// search reports whether a request was made and answered.
func (r *round) search(broker int32, logs []*log) (answered bool) {
	if r.source.Search == nil {
		return false
	}
	type pending struct {
		log     *log
		request partition.SearchRequest
	}
	var searches []Search
	asked, wall := map[TopicPartition]*pending{}, wallClock()
	r.eachLog(len(logs), func(i int, now time.Duration) {
		if request, wanted := logs[i].state.WantedSearch(now, wall); wanted {
			searches = append(searches, Search{logs[i].TopicPartition, time.UnixMilli(int64(request.At))})
			asked[logs[i].TopicPartition] = &pending{logs[i], request}
		}
	})
	if len(searches) == 0 {
		return false
	}
	r.do(fmt.Sprintf("look up timestamps at broker %d", broker), func(ctx context.Context) error {
		answers, err := r.source.Search(ctx, broker, searches)
		r.eachLog(len(answers), func(i int, now time.Duration) {
			if p := asked[answers[i].TopicPartition]; p != nil {
				p.log.state.Searched(&p.request, answers[i].result(), now, wall)
			}
		})
		answered = len(answers) > 0
		return err
	})
	return answered
}
