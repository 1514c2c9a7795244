package suite

import (
	"slices"
	"sync"
	"testing"

	"github.com/kafkaotel/kafka-otel/test/testkit"
)

// Case is one situation with known right values.
type Case struct {
	Name  string
	Needs Feature
	Run   func(s *Scene)

	// Waits says that the case is about what shows once time has passed.
	// A client that can run on the fake clock plays it only there.
	Waits bool

	// Sockets says that the case needs the real network, and so the real clock.
	Sockets bool

	// Real says that the case also runs on a real broker.
	Real bool

	// OnlyReal says that kfake lacks what the case is about.
	OnlyReal bool

	// Alone says that the case must not run beside others.
	Alone bool

	// Setup changes the cluster that the case gets.
	Setup Setup
}

func cases(a Adapter) []Case {
	all := slices.Concat(churnCases(a), lagCases(), ownershipCases(a), troubleCases(), wrapperCases(),
		securityCases(), totalsCases(), capabilityCases(a), warningCases(), positionCases(), retentionCases(),
		rebalanceCases(), harmCases(), commitCases(), processCases(), restoreCases(), produceCases(a), traceCases(a), evidenceCases(a),
		absenceCases(), capacityCases(), lossCases(), pipelineCases(a))
	return slices.DeleteFunc(all, func(c Case) bool { return slices.Contains(a.Lacks, c.Needs) })
}

// Run is [RunCases] for the cases that every adapter must pass.
func Run(t *testing.T, a Adapter) { RunCases(t, a, cases(a)) }

// RunCases runs each case on an in-process cluster of its own. With [Bubbles], a client that
// can run on the fake clock does. Without, it leaves the cases that wait for time to that run.
func RunCases(t *testing.T, a Adapter, cases []Case) {
	possible := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return c.OnlyReal || c.Waits && a.FakeClock && !Bubbles })
	run(t, possible, func(t *testing.T, c Case) {
		play := func(t *testing.T) { c.Run(NewScene(t, a, StartFake(t, c.Setup))) }
		if Bubbles && a.FakeClock && !c.Sockets {
			testkit.Bubble(t, play)
		} else {
			play(t)
		}
	})
}

// RunReal runs the cases that need no fault injection on a real cluster.
func RunReal(t *testing.T, a Adapter, brokers []string) {
	possible := slices.DeleteFunc(cases(a), func(c Case) bool { return !c.Real })
	run(t, possible, func(t *testing.T, c Case) { c.Run(NewScene(t, a, Connect(t, brokers))) })
}

func run(t *testing.T, cases []Case, play func(*testing.T, Case)) {
	runCase := func(c Case) { t.Run(c.Name, func(t *testing.T) { play(t, c) }) }
	// On the real clock the cases mostly wait, so more run at once than t.Parallel would allow.
	slots := make(chan struct{}, 8)
	var together sync.WaitGroup
	for _, c := range cases {
		if !c.Alone {
			slots <- struct{}{}
			together.Go(func() {
				defer func() { <-slots }()
				runCase(c)
			})
		}
	}
	together.Wait()
	for _, c := range cases {
		if c.Alone {
			runCase(c)
		}
	}
}
