//go:build synctests

package otelkgo_test

import (
	"testing"

	"github.com/kafkaotel/kafka-otel/test/suite"
	"github.com/kafkaotel/kafka-otel/test/suite/kgodriver"
)

func TestAGroupThatIsTooSmallIsScaledAndCatchesUp(t *testing.T) {
	suite.RunCases(t, kgodriver.Adapter(), []suite.Case{{Name: "with the default options", Waits: true, Run: kgodriver.ScaleUp}})
}
