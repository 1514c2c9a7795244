package otelkgo

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kafkaotel/kafka-otel/otelkafka"
)

// GroupTransactSession is a franz-go session that reports metrics until it is closed.
type GroupTransactSession struct {
	*kgo.GroupTransactSession
	client *Client
}

// NewGroupTransactSession is [kgo.NewGroupTransactSession] with metrics.
func NewGroupTransactSession(kopts []kgo.Opt, opts ...otelkafka.Option) (*GroupTransactSession, error) {
	var s GroupTransactSession
	var err error
	s.client, err = build(kopts, opts, func(kopts ...kgo.Opt) (*kgo.Client, error) {
		session, err := kgo.NewGroupTransactSession(kopts...)
		if err != nil {
			return nil, err
		}
		s.GroupTransactSession = session
		return session.Client(), nil
	})
	if err != nil {
		return nil, err
	}
	return &s, nil
}

// PollFetches is [Client.PollFetches].
func (s *GroupTransactSession) PollFetches(ctx context.Context) kgo.Fetches {
	return s.client.PollFetches(ctx)
}

// PollRecords is [Client.PollRecords].
func (s *GroupTransactSession) PollRecords(ctx context.Context, maxPollRecords int) kgo.Fetches {
	return s.client.PollRecords(ctx, maxPollRecords)
}

// End is [kgo.GroupTransactSession.End]. An abort rewinds the positions.
func (s *GroupTransactSession) End(ctx context.Context, commit kgo.TransactionEndTry) (committed bool, err error) {
	committed, err = s.GroupTransactSession.End(ctx, commit)
	if !committed {
		s.client.observer.refresh()
	}
	return committed, err
}
