package journal

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kafkaotel/kafka-otel/internal/capacity"
	"github.com/kafkaotel/kafka-otel/internal/stack"
	"github.com/kafkaotel/kafka-otel/internal/verdict"
	"github.com/kafkaotel/kafka-otel/internal/words"
)

const (
	// longestError is in bytes. An error may quote a whole response.
	longestError = 1000

	// Each profile is paid off in restFactor times as long as it took, which keeps them to a small share
	// of a core. With more than mostDebt to pay, a warning has its line without a stack, and gets that later.
	restFactor = 20
	mostDebt   = time.Minute

	// A healthy neighbour that runs the same code soon moves on, so a stack that is in doubt is looked for again.
	mostLooks = 3
	lookPause = 25 * time.Millisecond
)

// keeper follows problems from one verdict to the next.
type keeper struct {
	onlyRestarts bool

	incidents map[verdict.Key]*incident
	ration    ration
	paidAt    time.Time // when the profiles so far are paid off
}

// incident is a problem that has not ended.
type incident struct {
	Entry
	logger *slog.Logger

	// looked is how bad it was when its stack was last looked for, and told when it last had a line.
	looked, told urgency
	toldWhy      []capacity.Shortage // each has had a line, and the empty one stands for a backlog that shrinks
	inLog        bool                // The ration has had room for one of its lines.

	// unfollowed says that it has ended because its client was closed, or its group is no longer watched.
	unfollowed bool
}

func newestFirst(a, b *incident) int { return b.Began.Compare(a.Began) }

// urgency is a level, or above those a problem that fails the health check.
type urgency int

const (
	ended    = urgency(verdict.None)
	restarts = urgency(verdict.Critical) + 1
)

func urgencyOf(p *verdict.Problem) urgency {
	if p.Restart {
		return restarts
	}
	return urgency(p.Level)
}

// pass is what one verdict has changed.
type pass struct {
	open  map[verdict.Key]*Entry
	ended []Entry
	lines []line
}

func (k *keeper) idle() bool { return len(k.incidents) == 0 && len(k.ration) == 0 }

// moved reports whether a problem of one record or call is now that of another, whose evidence is not the same.
func moved(old, p *verdict.Problem) bool {
	switch p.Kind {
	case verdict.HandlerStuck, verdict.Retried:
		return old.Place != p.Place || old.HoldsProducer != p.HoldsProducer
	case verdict.Stall, verdict.Commit, verdict.Down, verdict.Stalled:
		return old.Topic != p.Topic || old.Partition != p.Partition
	default:
		return false
	}
}

func (k *keeper) follow(v *verdict.Verdict, ask Ask) pass {
	var result pass
	var all, unseen []*incident
	before := k.incidents
	k.incidents = make(map[verdict.Key]*incident, len(before))
	for s, p := range v.Problems() {
		key := p.Key(s)
		in := before[key]
		switch {
		case in == nil || moved(in.Problem, p) && p.More == 0: // With one place left, the other's problem is over.
			in = &incident{Entry: Entry{Began: p.Since}}
		case moved(in.Problem, p):
			in = &incident{Entry: Entry{Began: p.Since}, told: in.told, inLog: in.inLog}
			fallthrough
		default:
			delete(before, key)
		}
		leads := ask(s, p)
		if in.take(s, p, &leads); leads.Clue.Known() && in.looked < urgencyOf(p) {
			unseen = append(unseen, in)
		}
		k.incidents[key], all = in, append(all, in)
	}
	k.end(before, v, &result)
	k.findStacks(unseen, ask)

	result.open = make(map[verdict.Key]*Entry, len(all))
	slices.SortStableFunc(all, newestFirst) // The ration goes to the news.
	for _, in := range all {
		result.open[in.Key(in.Subject)] = new(in.Entry)
		result.lines = append(result.lines, k.tell(in, v.Time)...)
	}
	result.lines = append(result.lines, k.ration.summaries(v.Time)...)
	return result
}

func (in *incident) take(s *verdict.Subject, p *verdict.Problem, leads *Leads) {
	in.Subject, in.Problem, in.logger, in.cluster, in.oneRecord = s, p, leads.Logger, leads.Cluster, leads.OneRecord
	in.looked, in.told = min(in.looked, urgencyOf(p)), min(in.told, urgencyOf(p))
	if in.Began.Sub(p.Since) > s.Notice() { // A backlog may be dated only after its problem has begun.
		in.Began = p.Since
	}
	// An error from well before the problem began has nothing to do with it.
	if f := leads.Failure; f.Err != nil && !f.At.Equal(in.ErrorAt) && in.Began.Sub(f.At) <= s.Notice() {
		in.Error, in.ErrorAt = words.Cut(f.Text(), longestError), f.At
	}
}

func (k *keeper) findStacks(unseen []*incident, ask Ask) {
	began := time.Now()
	if k.paidAt.Sub(began) > mostDebt && !slices.ContainsFunc(unseen, func(in *incident) bool { return in.Level == verdict.Critical }) {
		return
	}
	for look := 0; look < mostLooks && len(unseen) > 0; look++ {
		if look > 0 {
			time.Sleep(lookPause)
		}
		at, profile := time.Now(), stack.Take()
		unseen = slices.DeleteFunc(slices.Clone(unseen), func(in *incident) (sure bool) {
			found := profile.Find(ask(in.Subject, in.Problem).Clue)
			if in.looked = urgencyOf(in.Problem); found.Candidates > 0 && (in.StackAt.Before(began) || found.Candidates < in.Stack.Candidates) {
				in.Stack, in.StackAt = found, at
			}
			return found.Candidates <= 1
		})
		k.paidAt = verdict.Latest(k.paidAt, at).Add(restFactor * time.Since(at))
	}
}

// tell returns the line of a problem that has begun, has become worse, or has a reason that was not known before.
func (k *keeper) tell(in *incident, now time.Time) []line {
	urgency := urgencyOf(in.Problem)
	f := &in.Subject.Forecast
	news := in.Kind.AboutPace() && (f.Shortage != "" || f.CatchUp > 0) && !slices.Contains(in.toldWhy, f.Shortage)
	if news {
		in.toldWhy = append(in.toldWhy, f.Shortage)
	}
	if in.told >= urgency && !news || k.onlyRestarts && urgency < restarts {
		return nil
	}
	in.told = urgency
	if !k.ration.allows(in, urgency, now) {
		return nil
	}
	in.inLog = true
	return []line{problemLine(in, now)}
}

func (k *keeper) end(over map[verdict.Key]*incident, v *verdict.Verdict, result *pass) {
	now := v.Time
	for _, in := range slices.SortedFunc(maps.Values(over), newestFirst) {
		in.Ended = now
		if in.inLog {
			in.unfollowed = !slices.ContainsFunc(v.Subjects, func(s verdict.Subject) bool { return s.Name == in.Subject.Name })
			result.lines = append(result.lines, problemLine(in, now))
		} else if in.told > 0 {
			k.ration.leaveOut(in, ended, now)
		}
		if len(result.ended) < mostEnded {
			// These copies let the verdict go, which may have thousands of subjects.
			in.Subject, in.Problem = &verdict.Subject{Name: in.Subject.Name, Watched: in.Subject.Watched}, new(*in.Problem)
			result.ended = append(result.ended, in.Entry)
		}
	}
}
