// Package newest imports every library that the main module's tests need, so
// that go mod tidy keeps their newest versions here. From this directory,
//
//	go test -tags newest github.com/kafkaotel/kafka-otel/adapter/...
//
// runs those tests against them.
package newest

import (
	_ "github.com/pavlo-v-chernykh/keystore-go/v4" // for the command's tests
	_ "github.com/youmark/pkcs8"                   // for the command's tests
	_ "golang.org/x/crypto/scrypt"                 // for the command
	_ "software.sslmate.com/src/go-pkcs12"         // for the command's tests

	_ "github.com/kafkaotel/kafka-otel/adapter/oteletcdraft"       // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/adapter/otelhashiraft"      // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/otelkafka/otlp"             // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/test/otlpsink"              // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/test/suite/confluentdriver" // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/test/suite/kafkagodriver"   // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/test/suite/kgodriver"       // for its dependencies
	_ "github.com/kafkaotel/kafka-otel/test/suite/saramadriver"    // for its dependencies
)
