package messaging

import (
	"context"
	"errors"

	"github.com/kafkaotel/kafka-otel/internal/conventions"
	"github.com/kafkaotel/kafka-otel/internal/report"
)

// TimedOut stands in for a code where the client has given up by itself.
const TimedOut = -2

// protocolErrors has the names, by code, of what a broker may answer a send, a fetch or a commit with.
var protocolErrors = map[int16]string{
	TimedOut: "timeout",

	-1: "UNKNOWN_SERVER_ERROR",
	1:  "OFFSET_OUT_OF_RANGE",
	2:  "CORRUPT_MESSAGE",
	3:  "UNKNOWN_TOPIC_OR_PARTITION",
	5:  "LEADER_NOT_AVAILABLE",
	6:  "NOT_LEADER_OR_FOLLOWER",
	7:  "REQUEST_TIMED_OUT",
	10: "MESSAGE_TOO_LARGE",
	12: "OFFSET_METADATA_TOO_LARGE",
	14: "COORDINATOR_LOAD_IN_PROGRESS",
	15: "COORDINATOR_NOT_AVAILABLE",
	16: "NOT_COORDINATOR",
	17: "INVALID_TOPIC_EXCEPTION",
	18: "RECORD_LIST_TOO_LARGE",
	19: "NOT_ENOUGH_REPLICAS",
	20: "NOT_ENOUGH_REPLICAS_AFTER_APPEND",
	22: "ILLEGAL_GENERATION",
	25: "UNKNOWN_MEMBER_ID",
	27: "REBALANCE_IN_PROGRESS",
	29: "TOPIC_AUTHORIZATION_FAILED",
	30: "GROUP_AUTHORIZATION_FAILED",
	31: "CLUSTER_AUTHORIZATION_FAILED",
	32: "INVALID_TIMESTAMP",
	44: "POLICY_VIOLATION",
	45: "OUT_OF_ORDER_SEQUENCE_NUMBER",
	47: "INVALID_PRODUCER_EPOCH",
	48: "INVALID_TXN_STATE",
	53: "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
	56: "KAFKA_STORAGE_ERROR",
	58: "SASL_AUTHENTICATION_FAILED",
	82: "FENCED_INSTANCE_ID",
	87: "INVALID_RECORD",
	90: "PRODUCER_FENCED",
}

// errorType returns one of a few values, since each is a series for good. It is empty for nil.
func (c *Client) errorType(err error) string {
	if err == nil {
		return ""
	}
	name := conventions.OtherError
	_ = report.Guard(func() error { name = c.nameOf(err); return nil }) // The methods of a nil pointer in an error may panic.
	return name
}

func (c *Client) nameOf(err error) string {
	if c.cfg.ErrorCode != nil {
		if name, known := protocolErrors[c.cfg.ErrorCode(err)]; known {
			return name
		}
	}
	timeout, _ := errors.AsType[interface {
		error
		Timeout() bool
	}](err)
	switch {
	case errors.Is(err, report.ErrPanic):
		return "panic"
	case errors.Is(err, context.Canceled):
		return "canceled"
	case timeout != nil && timeout.Timeout():
		return "timeout"
	default:
		return conventions.OtherError
	}
}
