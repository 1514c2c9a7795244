package messaging

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.opentelemetry.io/otel/metric/noop"

	"github.com/kafkaotel/kafka-otel/internal/config"
	"github.com/kafkaotel/kafka-otel/internal/report"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestErrorsHaveTheProtocolsNames(t *testing.T) {
	for code, name := range protocolErrors {
		switch code {
		case TimedOut:
		case 6: // franz-go has the name from before Kafka 2.6.
			assert.Equal(t, kerr.NotLeaderForPartition.Code, code)
		default:
			assert.Equal(t, kerr.TypedErrorForCode(code).Message, name)
		}
	}
}

func TestErrorTypesAreFew(t *testing.T) {
	c := &Client{cfg: config.Config{ErrorCode: func(err error) int16 {
		code, _ := strconv.ParseInt(err.Error(), 10, 16)
		return int16(code)
	}}}
	var nilPointer *net.OpError
	for _, tc := range []struct {
		err  error
		want string
	}{
		{nil, ""}, {errors.New("19"), "NOT_ENOUGH_REPLICAS"}, {errors.New("-2"), "timeout"}, {errors.New("9999"), "_OTHER"},
		{fmt.Errorf("query: %w", context.DeadlineExceeded), "timeout"}, {&net.OpError{Err: os.ErrDeadlineExceeded}, "timeout"},
		{context.Canceled, "canceled"}, {report.ErrPanic, "panic"}, {nilPointer, "_OTHER"},
	} {
		assert.Equal(t, tc.want, c.errorType(tc.err))
	}
}

func TestTopicsWithoutEndHoldBoundedMemory(t *testing.T) {
	c := testkit.Must(New(config.Config{Provider: noop.NewMeterProvider(), MessagingMetrics: true}))(t)
	for i := range mostSubjects + 5 {
		c.Sent(strconv.Itoa(i), nil)
	}
	assert.Len(t, c.subjects, 5)
}
