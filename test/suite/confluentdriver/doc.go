// Package confluentdriver plugs confluent-kafka-go into the suite. It needs cgo.
package confluentdriver
