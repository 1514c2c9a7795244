//go:build cgo

package series

import "github.com/kafkaotel/kafka-otel/test/suite/confluentdriver"

func init() { adapters = append(adapters, confluentdriver.Adapter()) }
