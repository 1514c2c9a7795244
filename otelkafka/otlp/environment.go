package otlp

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
)

// This file reads only the variables that the SDK and its exporters do not
// read, or do not read as the specification says.

// setting is a value, with the name that the user gave it under.
type setting struct{ name, value string }

func variable(name string) setting { return setting{name, strings.TrimSpace(os.Getenv(name))} }

// exporterVariable reads the variable for metrics, or else the one for all signals.
func exporterVariable(suffix string) setting {
	if forMetrics := variable("OTEL_EXPORTER_OTLP_METRICS_" + suffix); forMetrics.value != "" {
		return forMetrics
	}
	return variable("OTEL_EXPORTER_OTLP_" + suffix)
}

func (s setting) is(value string) bool { return strings.EqualFold(s.value, value) }

func (s setting) reject(advice string) error {
	return fmt.Errorf("%s is %q: %s", s.name, s.value, advice)
}

// warn is for a value that the specification says to ignore, so it must not stop a service.
func (s setting) warn(advice string) {
	otel.Handle(fmt.Errorf("kafka-otel: otlp: %w", s.reject(advice)))
}

// isTrue follows the specification, in which 1 and yes are false.
func (s setting) isTrue() bool {
	if s.value != "" && !s.is("true") && !s.is("false") {
		s.warn("it counts as false: give true or false")
	}
	return s.is("true")
}

// number returns a whole number that is least or more, or else fallback.
// The SDK would ignore one that a space or carriage return follows.
func (s setting) number(what string, least, fallback int64) int64 {
	n, err := strconv.ParseInt(s.value, 10, 64)
	if err == nil && n >= least {
		return min(n, math.MaxInt32)
	}
	if s.value != "" {
		s.warn(fmt.Sprintf("%d is used instead: give %s as a whole number, %d or more", fallback, what, least))
	}
	return fallback
}

// timeout turns 0, which means no limit, into a time that no export reaches.
func (s setting) timeout(fallback time.Duration) time.Duration {
	ms := s.number("milliseconds", 0, fallback.Milliseconds())
	if ms == 0 {
		ms = math.MaxInt32
	}
	return time.Duration(ms) * time.Millisecond
}

// The exporters that OTEL_METRICS_EXPORTER can name.
const (
	toOTLP       = "otlp"
	toConsole    = "console"
	toPrometheus = "prometheus"
)

var exporters = []string{toOTLP, toPrometheus, toConsole}

// chosenExporters returns none if the environment turns export off.
func chosenExporters() map[string]bool {
	if variable("OTEL_SDK_DISABLED").isTrue() {
		return nil
	}
	list, chosen, off := variable("OTEL_METRICS_EXPORTER"), map[string]bool{}, false
	for name := range strings.SplitSeq(strings.ToLower(list.value), ",") {
		switch name = strings.TrimSpace(name); name {
		case toOTLP, toConsole, toPrometheus:
			chosen[name] = true
		case "logging": // the older name
			chosen[toConsole] = true
		case "none":
			off = true
		case "":
		default:
			list.warn(fmt.Sprintf("%q is ignored: give otlp, prometheus, console or none", name))
		}
	}
	if len(chosen) == 0 && !off {
		chosen[toOTLP] = true
	}
	return chosen
}
