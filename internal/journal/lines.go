package journal

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/advice"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

// prefix begins each message. The attributes are documented in docs/troubleshooting.md, so queries rely on their names.
const prefix = "kafka-otel: "

// line is a log record and where it goes.
type line struct {
	logger *slog.Logger
	record slog.Record
}

func stateOf(u urgency) (string, slog.Level) {
	switch u {
	case ended:
		return "ended", slog.LevelInfo
	case urgency(verdict.Warning):
		return "warning", slog.LevelWarn
	default:
		return "critical", slog.LevelError
	}
}

// problemLine tells of a problem as it is now. The line of one that has ended repeats no evidence.
func problemLine(in *incident, now time.Time) line {
	u, message := urgencyOf(in.Problem), in.Text(in.Subject)
	if in.unfollowed {
		u, message = ended, "this is no longer followed, and may not be over: "+message
	} else if !in.Ended.IsZero() {
		u, message = ended, "this has ended: "+message
	}
	state, level := stateOf(u)
	r := slog.NewRecord(now, level, prefix+message, 0)
	r.AddAttrs(slog.String("problem", string(in.Kind)), slog.String("state", state))
	addPlace(&r, in.Subject.Name, in.Place)
	r.AddAttrs(slog.Time("since", in.Began.Round(time.Millisecond)))
	if in.Owner != nil {
		addText(&r, "member", words.Printable(in.Owner.Member))
		addText(&r, "host", words.Printable(in.Owner.Host))
	}
	if u != ended {
		if in.More > 0 {
			r.AddAttrs(slog.Int("more", in.More))
		}
		if in.Restart {
			r.AddAttrs(slog.Bool("restart", true))
		}
		addText(&r, "error", in.Error)
		addText(&r, "line", in.Stack.Line)
		addText(&r, "next", advice.Next(in.Problem))
		addText(&r, "stack", in.Stack.Text)
	}
	return line{cmp.Or(in.logger, slog.Default()), r}
}

// addPlace makes the names printable itself, since not every handler would.
func addPlace(r *slog.Record, who verdict.Name, at verdict.Place) {
	addText(r, "client", words.Printable(who.ID))
	addText(r, "group", words.Printable(who.Group))
	addText(r, "attributes", words.Printable(who.Attributes))
	addText(r, "topic", words.Printable(at.Topic))
	if at.Topic != "" && at.Partition >= 0 {
		r.AddAttrs(slog.Int("partition", int(at.Partition)))
	}
	if at.Topic != "" && at.Offset >= 0 {
		r.AddAttrs(slog.Int64("offset", at.Offset))
	}
}

func addText(r *slog.Record, key, text string) {
	if text != "" {
		r.AddAttrs(slog.String(key, text))
	}
}
