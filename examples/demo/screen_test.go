package main

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/test/testkit"
)

func TestOnATerminalEachFrameReplacesTheLast(t *testing.T) {
	lag := func(n float64) *overview.Reading {
		return &overview.Reading{Threads: []*overview.Thread{{Client: overview.Client{ID: "thread-1"}, Backlog: overview.Backlog{Lag: overview.Of(n)}}}}
	}
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		s := newScreen(&out)
		s.terminal = testkit.Must(os.Open(os.DevNull))(t) // It has no size, so nothing is cut.
		defer s.terminal.Close()

		s.pin("the page is here")
		s.show(lag(30))
		s.show(lag(60))
		s.say("a thread stalls")

		frame := func(lag string) string {
			return "\nthe page is here\n\n" +
				"consumer  tasks  lag               lead              loss-in-s         expired\n" +
				"thread-1  -      " + lag + "  -                 -                 -\n"
		}
		const erase = "\r\x1b[5A\x1b[J"
		first, second := frame("30             █"), frame("60            ▄█")
		assert.Equal(t, first+erase+second+erase+"  0.0s  a thread stalls\n"+second, out.String())
	})
}
