// Package otelconfluent reports the metrics of a confluent-kafka-go consumer.
//
// Change kafka.NewConsumer to NewConsumer. Like that library, the package
// needs cgo, and is empty without it.
package otelconfluent
