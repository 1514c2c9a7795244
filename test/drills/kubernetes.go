package drills

import (
	"context"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kafkaotel/kafka-otel/fetch"
	"github.com/kafkaotel/kafka-otel/test/suite"
)

// podDrills are those in which processes come and go, as they do on Kubernetes.
func podDrills() []Drill {
	all := []Drill{
		{Name: "a handler hangs until its database is back", Page: handlerStuck, Restart: true, Play: func(s *Stage) {
			s.service(s.Busy(), false, App{Handle: s.hangs})
			s.Incident(nil)
			s.Cure(nil)
		}},
		{Name: "the service's node is lost, and later the pod is started elsewhere", Page: consumerDown, NeedsWatcher: true, Play: func(s *Stage) {
			pod := s.service(s.Busy(), true, App{})
			s.Incident(pod.Lose)
			s.Cure(func() { s.Deploy(pod.PodSpec) })
		}},
		{Name: "commits are refused while the watcher is replaced", Page: commitsRefused, Play: func(s *Stage) {
			pod := s.service(s.Busy(), true, App{})
			s.Break()
			allow := s.refuseCommits()
			s.Wait(PageWithin)
			s.Watcher.Replace()
			s.Wait(5 * time.Minute)
			s.Cure(allow)
			assert.Empty(s.T, pod.Restarts)
		}},
		{Name: "the probe cures a handler that hangs once", Restart: true, Play: func(s *Stage) {
			pod := s.service(s.Busy(), true, App{Handle: s.hangs})
			s.Break()
			broke, hung := time.Now(), pod.Process
			for len(pod.Restarts) == 0 && time.Since(broke) < Scaled(PageWithin) {
				s.Wait(kubeletPeriod)
			}
			s.Cure(nil)
			s.Wait(aftermath)
			if assert.Len(s.T, pod.Restarts, 1) { // The limit is 5 minutes, and the third probe after it comes 20 to 30 s later.
				assert.WithinRange(s.T, pod.Restarts[0], broke.Add(Scaled(320*time.Second)), broke.Add(Scaled(340*time.Second)))
			}
			if lines := hung.log.Lines("problem", "handler", "restart", "true"); assert.Len(s.T, lines, 1, "it is in the log") {
				assert.Len(s.T, lines[0].Only("topic", "partition", "offset"), 3)
				assert.Contains(s.T, lines[0]["stack"], "(*Stage).hangs")
			}
		}},
		{Name: "one of two pods is killed, and comes back", Play: func(s *Stage) {
			input := s.Busy()
			killed, other := s.service(input, true, App{}), s.service(input, true, App{})
			s.Incident(killed.Kill)
			assert.Len(s.T, killed.Restarts, 1)
			assert.Empty(s.T, other.Restarts)
			assert.Len(s.T, s.Fake.GroupInfo(s.Group).Members, 2)
		}},
		{Name: "a record crashes the process three times", Play: func(s *Stage) {
			input, crashes := s.Busy(), make(chan struct{}, 3)
			pod := s.Deploy(PodSpec{Probed: true, Run: func(p *Process) {
				p.Start(input, App{Handle: func(context.Context, suite.Record) error {
					if s.broken.Load() && len(crashes) < cap(crashes) {
						crashes <- struct{}{}
						p.Crash()
					}
					return nil
				}})
			}})
			s.Incident(nil)
			assert.Len(s.T, pod.Restarts, 3)
		}},
		{Name: "the watcher is killed, and comes back", Play: func(s *Stage) {
			s.service(s.Busy(), true, App{})
			s.Incident(s.Watcher.Kill)
			assert.NotNil(s.T, s.Watcher.Process)
		}},
	}
	for i := range all {
		all[i].InPods, all[i].NeedsKill = true, true
	}
	return all
}

// service deploys one pod of the service.
func (s *Stage) service(input []fetch.TopicPartition, probed bool, app App) *Pod {
	return s.Deploy(PodSpec{Probed: probed, Run: func(p *Process) { p.Start(input, app) }})
}
