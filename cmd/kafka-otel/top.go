package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/term"

	"github.com/kafkaotel/kafka-otel/internal/overview"
	"github.com/kafkaotel/kafka-otel/internal/trend"
)

func top(ctx context.Context, client *kgo.Client, f *flags) error {
	l, err := startLooking(ctx, client, f)
	if err != nil {
		return err
	}
	defer l.watcher.Close()
	live := !f.json && f.watchFor == nil && term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("TERM") != "dumb"
	if ctx.Err() != nil {
		if live {
			return nil
		}
		return errInterrupted
	}
	first, err := read(l.reader)
	if err != nil {
		return err
	}
	if l.failure != nil {
		first.Problems = recentErrors()
		if len(first.Groups) == 0 { // An empty table would say that there are no groups.
			return errors.New(first.Problems[0])
		}
	}
	if live {
		return show(ctx, l.reader, f.interval)
	}
	if f.watchFor == nil {
		return printOut(first.Problems, strings.Join(table(first.Groups, nil, 0), "\n"), first, f.json)
	}
	last, trends, err := l.watchAll(ctx, *f.watchFor)
	if err != nil {
		return err
	}
	return printOut(last.Problems, strings.Join(table(last.Groups, trends, 0), "\n"), last, f.json)
}

// watchAll returns the reading after a time, or once ctx has ended, and the trends until then.
func (l *looker) watchAll(ctx context.Context, length time.Duration) (r reading, trends map[string]trend.Line, err error) {
	began := time.Now()
	for point := 0.0; point < trend.Length && (point == 0 || ctx.Err() == nil); point++ {
		select {
		case <-ctx.Done():
		case <-time.After(time.Duration(float64(length)*point/(trend.Length-1)) - time.Since(began)):
		}
		if r, err = read(l.reader); err != nil {
			return reading{}, nil, err
		}
		trends = extend(trends, r.Groups)
	}
	r.Problems = append(r.Problems, recentErrors()...)
	return r, trends, nil
}

// reading is what top shows, taken from the same metrics that watch exports. The
// JSON names are documented, so scripts rely on them.
type reading struct {
	Time     time.Time         `json:"time"`
	Groups   []*overview.Group `json:"groups"`
	Problems []string          `json:"problems"`

	stalest overview.Value // the age of the brokers' answers
}

func read(reader *overview.Reader) (reading, error) {
	r, err := reader.Read()
	if err != nil {
		return reading{}, err
	}
	return reading{Time: r.Time.Truncate(time.Second), Groups: r.Groups, Problems: []string{}, stalest: r.GroupsAge}, nil
}
