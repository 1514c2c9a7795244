package otelkgo

import (
	"cmp"
	"context"
	"errors"
	"net"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// AutoCommitCallback is [kgo.AutoCommitCallback], and counts the automatic commits that fail.
// [NewClient] counts them with either, so this is needed only for a client that is given to [Instrument].
func AutoCommitCallback(fn func(*kgo.Client, *kmsg.OffsetCommitRequest, *kmsg.OffsetCommitResponse, error)) kgo.GroupOpt {
	if fn == nil {
		fn = logCommit
	}
	if !counts(fn) {
		fn = autoCommitCounter{fn}.ended
	}
	return kgo.AutoCommitCallback(fn)
}

// autoCommitCounter counts an automatic commit's outcome, and then calls the application.
type autoCommitCounter struct{ next commitCallback }

func (a autoCommitCounter) ended(cl *kgo.Client, req *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
	found, _ := observers.Load(cl)
	if o, ok := found.(*observer); ok {
		o.outcomes.explained()
		o.commitEnded(cmp.Or(err, refusal(resp)))
	}
	a.next(cl, req, resp, err)
}

// counts reports whether fn is an autoCommitCounter's. All the values of a method share their code.
func counts(fn commitCallback) bool {
	return reflect.ValueOf(fn).Pointer() == reflect.ValueOf(autoCommitCounter{}.ended).Pointer()
}

var errNoNetwork = errors.New("this client only reads options")

// autoCommitCallbackIn returns the callback that a group consumer's options set, or nil. Only a client can read
// an option, so one is made from those of the group alone. It has no topic or network, and runs none of the application's code.
func autoCommitCallbackIn(kopts []kgo.Opt) (_ commitCallback, readable bool) {
	var opts []kgo.Opt
	for _, opt := range kopts {
		if _, ofGroup := opt.(kgo.GroupOpt); ofGroup {
			opts = append(opts, opt)
		}
	}
	var reader callbackReader
	cl, err := kgo.NewClient(append(opts,
		kgo.WithHooks(&reader), kgo.DisableClientMetrics(), kgo.OnPartitionsAssigned(nil), kgo.OnPartitionsRevoked(nil), kgo.OnPartitionsLost(nil),
		kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, errNoNetwork }),
	)...)
	if err != nil {
		return nil, false
	}
	cl.Close()
	return reader.callback, true
}

// callbackReader is a hook, since that runs before the client puts its own default in place of nil.
type callbackReader struct{ callback commitCallback }

func (r *callbackReader) OnNewClient(cl *kgo.Client) {
	r.callback = option[commitCallback](cl, kgo.AutoCommitCallback)
}

// logCommit stands in for the client's default callback, and logs the lines that it would.
func logCommit(cl *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
	logger, group := option[kgo.Logger](cl, kgo.WithLogger), option[string](cl, kgo.ConsumerGroup)
	switch {
	case logger == nil || logger.Level() < kgo.LogLevelError:
	case err == nil:
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				if p.ErrorCode != 0 {
					logger.Log(kgo.LogLevelError, "in default commit: unable to commit offsets for topic partition",
						"group", group, "topic", topic.Topic, "partition", p.Partition, "error", kerr.ErrorForCode(p.ErrorCode))
				}
			}
		}
	case !errors.Is(err, context.Canceled):
		logger.Log(kgo.LogLevelError, "default commit failed", "group", group, "err", err)
	case logger.Level() >= kgo.LogLevelDebug:
		logger.Log(kgo.LogLevelDebug, "default commit canceled", "group", group)
	}
}
