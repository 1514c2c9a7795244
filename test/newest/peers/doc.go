// Package peers tests kafka-otel beside kotel, and against OpenTelemetry's own package of conventions.
package peers
