package chaos

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// A Player carries schedules out on a stack. Only Stack is required.
type Player struct {
	Stack *stack.Stack
	// Streams must flow again after each heal, and on another node while one of theirs
	// has crashed. The first settles which node is the active one where several serve.
	Streams []*traffic.Traffic
	// Began and Healed report progress.
	Began, Healed func(Step)
	// Hit is called for each node that a fault has hit.
	Hit func(node string)
}

// Schedule draws a plan's faults for the stack.
func (p Player) Schedule(plan Plan, seed uint64) (Schedule, error) {
	targets := p.Stack.Brokers()
	if len(plan.Targets) > 0 {
		var err error
		if targets, err = p.Stack.Group(plan.Targets...); err != nil {
			return Schedule{}, err
		}
	}
	plan.Targets = targets.Names() // Each replica is a target of its own.
	if len(plan.Companions) > 0 {
		companions, err := p.Stack.Group(plan.Companions...)
		if err != nil {
			return Schedule{}, err
		}
		plan.Companions = companions.Names()
	}
	return plan.Schedule(seed)
}

// IsViolation reports whether an error of Play is in the history, for the verdict to report.
func IsViolation(err error) bool {
	return errors.Is(err, traffic.ErrUnavailable) || errors.Is(err, stack.ErrRestartFailed)
}

// Play makes the faults in order, and returns when all are healed and the stack
// is ready. A step waits while it would strike a node that is down, or put too
// many down. What was played is returned and is in the evidence folder, also
// after an error; faults may then still be in force.
func (p Player) Play(ctx context.Context, schedule Schedule, suitable Suitability) (Schedule, error) {
	g := game{
		Player: p, began: time.Now(), suitable: suitable, hitCounts: map[string]int{},
		played: Schedule{Version: version, Targets: schedule.Targets, TargetOrder: schedule.TargetOrder, MaxDown: schedule.MaxDown},
	}
	for _, step := range schedule.Steps {
		if schedule.Duration > 0 && len(g.played.Steps) > 0 && time.Since(g.began) >= schedule.Duration && !step.Required {
			continue
		}
		if err := g.play(ctx, step); err != nil {
			return g.played, err
		}
	}
	for len(g.inForce) > 0 {
		if err := g.healNext(ctx); err != nil {
			return g.played, err
		}
	}
	return g.played, nil
}

// A game is one playing of a schedule.
type game struct {
	Player
	began     time.Time
	suitable  Suitability
	hitCounts map[string]int
	played    Schedule
	inForce   []move // By the time they end.
	// takeoverFailed ends the holding of crashes: each would cost the wait timeout, and show the same.
	takeoverFailed bool
}

type move struct {
	*stack.Injection
	step    Step
	down    stack.Group
	ends    time.Time
	periods []*history.Period // They keep the time that it lasts from counting as an outage.
}

func (g *game) play(ctx context.Context, step Step) error {
	for {
		due := g.began.Add(step.At)
		if len(g.inForce) == 0 || g.inForce[0].ends.After(due) && g.inForce[0].ends.After(time.Now()) {
			if err := wait.Sleep(ctx, time.Until(due)); err != nil {
				return err
			}
			if aimed, victims, err := g.aim(ctx, step); err == nil {
				return g.strike(ctx, aimed, victims)
			} else if !errors.Is(err, errMustWait) {
				return err
			}
		}
		if err := g.healNext(ctx); err != nil {
			return err
		}
	}
}

func (g *game) down() (down stack.Group) {
	for _, m := range g.inForce {
		down = append(down, m.down...)
	}
	return down
}

func (g *game) strike(ctx context.Context, step Step, victims stack.Group) error {
	f := *step.Struck
	step.At, step.RecordedAt, step.Detail = time.Since(g.began), 0, ""
	g.played.Steps = append(g.played.Steps, step)
	if err := g.played.Save(g.Stack.EvidenceDir); err != nil { // First, in case this fault is the last thing we do.
		return err
	}
	injection, err := g.injectUnderLoad(ctx, f, victims)
	if err != nil {
		return err
	}
	step.RecordedAt, step.Detail = g.Stack.Recorder.LatestFaultTime(string(f.Kind)), injection.Detail
	g.played.Steps[len(g.played.Steps)-1] = step
	m := move{Injection: injection, step: step, ends: time.Now().Add(step.For)}
	if f.Kind.TakesDown() {
		m.down = victims
		for _, stream := range g.Streams {
			if stream.DependsOn(victims) {
				m.periods = append(m.periods, g.Stack.Recorder.Period(history.Held, stream.Stream))
			}
		}
	}
	g.inForce = append(g.inForce, m)
	slices.SortStableFunc(g.inForce, func(a, b move) int { return a.ends.Compare(b.ends) })
	for _, name := range victims.Names() {
		g.hitCounts[name]++
		if g.Hit != nil {
			g.Hit(name)
		}
	}
	if g.Began != nil {
		g.Began(step)
	}
	return g.played.Save(g.Stack.EvidenceDir)
}

// injectUnderLoad makes sure that a service's consumer has messages in hand when the fault takes effect.
func (g *game) injectUnderLoad(ctx context.Context, f fault.Fault, victims stack.Group) (*stack.Injection, error) {
	node := victims[0]
	for _, stream := range g.Streams {
		suspended, err := stream.LoadConsumer(ctx, node)
		if !suspended && err == nil {
			continue
		}
		if err == nil && (f.Kind == fault.KindStop || f.Kind == fault.KindPause) { // These need a process that runs.
			err = node.Unsuspend(ctx)
		}
		var injection *stack.Injection
		if err == nil {
			injection, err = g.Stack.Inject(ctx, f)
		}
		return injection, cmp.Or(err, node.Unsuspend(context.WithoutCancel(ctx)))
	}
	return g.Stack.Inject(ctx, f)
}
