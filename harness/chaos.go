package harness

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
)

// A Plan says which faults [Stack.Chaos] mixes. One of Count and Duration must be set.
type Plan struct {
	// Kinds defaults to those declared with [Faults].
	Kinds []fault.Kind
	// Targets are the services to strike. The default is every broker.
	Targets []string
	// Companions are further services, such as a database or a bridge, that take
	// their share of the faults. They are spared disk faults, and are never the active node.
	Companions []string
	// Count is the number of faults, and Duration the time in which they begin.
	Count    int
	Duration time.Duration
	// Interval is the mean time from one fault to the next. The default is 3 s.
	Interval time.Duration
	// FaultDuration is how long each fault lasts. The default is about half of
	// Interval, except that some partitions and pauses last 35 to 80 s.
	FaultDuration fault.DurationRange
	// MaxDown is how many nodes may be down at once. The default is 1, except
	// that a disk fault, on its own, takes down all that share the disk. If it is
	// set, a disk fault that would exceed it is refused.
	MaxDown int
}

// Chaos makes a random mix of faults, which the run's seed fixes, and returns
// them once all are healed. It hits every target before it repeats one, and the
// active node first. A crashed node stays down until the given traffic flows on
// another, and after each heal it must flow again. If it does not, or a node does
// not start again, Chaos returns early and the traffic's verdict says why.
func (s *Stack) Chaos(plan Plan, traffic ...*Traffic) []fault.Fault {
	s.t.Helper()
	if len(plan.Kinds) == 0 {
		plan.Kinds = s.run.Faults
	}
	schedule, err := s.player(traffic).Schedule(chaos.Plan(plan), s.run.Rand.Uint64())
	must(s.t, err)
	return s.play(schedule, traffic)
}

// Replay repeats the faults that [Stack.Chaos] made in the run whose evidence is in dir.
func (s *Stack) Replay(dir string, traffic ...*Traffic) []fault.Fault {
	s.t.Helper()
	schedule, err := chaos.Load(dir)
	must(s.t, err)
	return s.play(schedule, traffic)
}

func (s *Stack) play(schedule chaos.Schedule, traffic []*Traffic) (made []fault.Fault) {
	s.t.Helper()
	ctx, player := s.t.Context(), s.player(traffic)
	for _, stream := range player.Streams {
		must(s.t, stream.AwaitFlow(ctx, nil))
	}
	suitable, err := player.Check(ctx, schedule)
	must(s.t, err)
	played, err := s.run.PlayFaults(ctx, player, schedule, suitable)
	if chaos.IsViolation(err) && len(traffic) > 0 {
		s.t.Logf("the faults ended early: %v", err)
	} else {
		must(s.t, err)
	}
	for _, step := range played.Steps {
		made = append(made, *step.Struck)
	}
	return made
}

func (s *Stack) player(traffic []*Traffic) chaos.Player {
	player := chaos.Player{Stack: s.run.Stack, Began: func(step chaos.Step) { fmt.Fprintln(s.t.Output(), step) }}
	for _, tr := range traffic {
		player.Streams = append(player.Streams, tr.stream)
	}
	return player
}
