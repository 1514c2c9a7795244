package process

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/kafkaotel/kafka-otel/internal/instrument"
	"github.com/kafkaotel/kafka-otel/internal/pipeline"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// startOf returns when a record's chain began: since 1970 for its sample, and as its output
// carries it on. The two differ for a timestamp of its own that the next service would ignore.
func (t *Tracker) startOf(r *Record, now time.Time) (first time.Duration, carried pipeline.Start) {
	if r.Headers != nil {
		if err := report.Guard(func() error { carried = pipeline.Read(r.Headers).Credible(now); return nil }); err != nil {
			t.set.Report.Error("read a record's pipeline header", err)
		}
	}
	if carried != 0 {
		return time.Duration(carried) * time.Millisecond, carried
	}
	first = r.sinceEpoch()
	return first, pipeline.Start(first.Milliseconds()).Credible(now)
}

// enterPipeline returns the context for the work on a record.
func (t *Tracker) enterPipeline(ctx context.Context, r *Record, w *Work) context.Context {
	var carried pipeline.Start
	w.first, carried = t.startOf(r, time.Now())
	return pipeline.NewHop(ctx, carried)
}

// enterPipelineTogether is enterPipeline for a batch, whose output is as old as its oldest record.
func (t *Tracker) enterPipelineTogether(ctx context.Context, records []Record, batch []Work) context.Context {
	var oldest, carried pipeline.Start
	now := time.Now()
	for i := range records {
		batch[i].first, carried = t.startOf(&records[i], now)
		oldest = oldest.Older(carried)
	}
	return pipeline.NewHop(ctx, oldest)
}

// unmeasured returns the context for work that begins after Close. Its output still counts in the next service.
func (t *Tracker) unmeasured(ctx context.Context, records ...Record) context.Context {
	if t.pipeline == nil {
		return ctx
	}
	ctx = t.enterPipelineTogether(ctx, records, make([]Work, len(records)))
	pipeline.HopOf(ctx).End() // Nothing follows this work, so it must not seem to go on for ever.
	return ctx
}

// leavePipeline ends the Hop that the work's context is, and records its sample if it has one.
func (w *Work) leavePipeline(ended time.Duration, tags []metric.RecordOption) {
	pipeline.HopOf(w.ctx).End()
	if w.first > 0 {
		w.tracker.pipeline.Record(w.ctx, instrument.Milliseconds(max(ended-w.first, 0)), tags...)
	}
}
