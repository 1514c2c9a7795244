package drills

import (
	"fmt"
	"net/http"
	"time"
)

// The kubelet's ways. The probe is the one that docs/deploy.md gives, with Kubernetes' default threshold.
const (
	probePeriod      = 10 * time.Second
	failureThreshold = 3

	// A container's first restart comes at once. Later ones wait twice as long each time, until it has run for a while.
	firstBackoff, longestBackoff, backoffReset = 10 * time.Second, 5 * time.Minute, 10 * time.Minute

	// kubeletPeriod is how soon the kubelet notices that a process has ended.
	kubeletPeriod = time.Second
)

// PodSpec says what a pod runs.
type PodSpec struct {
	// Job is the service's name, and [ServiceJob] if it is empty.
	Job string

	// Probed gives the pod a liveness probe on the health check.
	Probed bool

	// Run starts the clients of each new process.
	Run func(p *Process)
}

// Pod keeps one process running, as Kubernetes does: with the same labels after each
// restart. The kubelet acts during [Stage.Wait], so a Pod is for the test's goroutine.
type Pod struct {
	PodSpec
	Target Target

	// Process is nil while the pod waits for a restart, and once it is deleted.
	Process *Process

	// Restarts are the moments at which a process ended, by its probe or by itself.
	Restarts []time.Time

	stage            *Stage
	deleted          bool
	started, probeAt time.Time
	restartAt        time.Time
	backoff          time.Duration
	failures         int
}

// Deploy starts a pod with a new name and address.
func (s *Stage) Deploy(spec PodSpec) *Pod {
	if spec.Job == "" {
		spec.Job = ServiceJob
	}
	number := len(s.pods) + 1
	pod := &Pod{PodSpec: spec, stage: s, Target: Target{
		Job: spec.Job, Pod: fmt.Sprint(spec.Job, "-", number), Instance: fmt.Sprintf("192.0.2.%d:8080", number),
	}}
	s.pods = append(s.pods, pod)
	pod.start()
	return pod
}

func (pod *Pod) start() {
	pod.Process = pod.stage.newProcess(pod.Target)
	pod.started, pod.probeAt, pod.failures = time.Now(), time.Now().Add(Scaled(probePeriod)), 0
	pod.Process.export()
	pod.Run(pod.Process)
}

// Kill ends the pod's process without a goodbye. The kubelet will start another.
func (pod *Pod) Kill() {
	if pod.Process == nil {
		return
	}
	pod.Process.Kill()
	if time.Since(pod.started) >= Scaled(backoffReset) {
		pod.backoff = 0
	}
	pod.Process, pod.restartAt, pod.Restarts = nil, time.Now().Add(Scaled(pod.backoff)), append(pod.Restarts, time.Now())
	pod.backoff = min(max(2*pod.backoff, firstBackoff), longestBackoff)
}

// Delete removes the pod for good. Its process closes its clients, as on SIGTERM.
func (pod *Pod) Delete() { pod.remove((*Process).Stop) }

// Lose removes the pod for good and without a goodbye, as when its node fails.
func (pod *Pod) Lose() { pod.remove((*Process).Kill) }

func (pod *Pod) remove(end func(*Process)) {
	if pod.Process != nil {
		end(pod.Process)
	}
	pod.Process, pod.deleted = nil, true
}

// Replace deletes the pod, and starts another like it, with a new name and address.
func (pod *Pod) Replace() *Pod {
	pod.Delete()
	return pod.stage.Deploy(pod.PodSpec)
}

// tend is one look by the kubelet.
func (pod *Pod) tend() {
	switch now := time.Now(); {
	case pod.deleted:
	case pod.Process == nil:
		if !now.Before(pod.restartAt) {
			pod.start()
		}
	case pod.Process.ctx.Err() != nil: // It has crashed.
		pod.Kill()
	case pod.Probed && !now.Before(pod.probeAt):
		pod.probeAt = now.Add(Scaled(probePeriod))
		if pod.failures++; pod.Process.get("/healthz").Code == http.StatusOK {
			pod.failures = 0
		}
		if pod.failures == failureThreshold {
			pod.Kill()
		}
	}
}
