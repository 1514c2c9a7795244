// Package otelconfluent reports the metrics of confluent-kafka-go's consumers and producers.
//
// Change kafka.NewConsumer to NewConsumer, and kafka.NewProducer to NewProducer. Like
// that library, the package needs cgo, and is empty without it.
package otelconfluent
