package chaos

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// healNext heals the fault that ends first. If no other holds a node down, it first waits
// for the takeover that a crash calls for, and afterwards for the recovery.
func (g *game) healNext(ctx context.Context) error {
	m, err := g.popFirst(ctx)
	if err != nil {
		return err
	}
	if len(g.down()) > 0 {
		return g.heal(ctx, m)
	}
	if m.Fault.Kind.EndsProcess() && !g.takeoverFailed {
		err := g.awaitFlow(ctx, m.down) // A quick restart would otherwise pass for a failover.
		g.takeoverFailed = errors.Is(err, traffic.ErrUnavailable)
		if err != nil && !g.takeoverFailed {
			return err
		}
	}
	err = g.heal(ctx, m)
	if err == nil && len(m.down) > 0 {
		err = g.awaitWhileHealing(ctx, g.Stack.AwaitReady)
	}
	// If a node is not ready, whether the traffic flows decides between a violation and an inconclusive run.
	if _, notReady := errors.AsType[stack.ReadinessError](err); err != nil && !notReady {
		return err
	}
	return cmp.Or(g.awaitFlow(ctx, nil), err)
}

// popFirst waits until the first fault in force is due to end, and removes it from the list.
func (g *game) popFirst(ctx context.Context) (move, error) {
	m := g.inForce[0]
	g.inForce = g.inForce[1:]
	return m, wait.Sleep(ctx, time.Until(m.ends))
}

func (g *game) heal(ctx context.Context, m move) error {
	for _, period := range m.periods {
		period.End()
	}
	if err := m.Heal(ctx); err != nil {
		return err
	}
	if g.Healed != nil {
		g.Healed(m.step)
	}
	return nil
}

// awaitWhileHealing ends latency and loss on time, since they may be what holds the wait up.
func (g *game) awaitWhileHealing(ctx context.Context, await func(context.Context) error) error {
	for len(g.inForce) > 0 {
		meanwhile, cancel := context.WithDeadline(ctx, g.inForce[0].ends)
		err := await(meanwhile)
		cancel()
		if err == nil || time.Now().Before(g.inForce[0].ends) {
			return err
		}
		m, err := g.popFirst(ctx)
		if err != nil {
			return err
		}
		if err := g.heal(ctx, m); err != nil {
			return err
		}
	}
	return await(ctx)
}

// awaitFlow waits until the streams flow without the down nodes, except those that have no other node to go to.
func (g *game) awaitFlow(ctx context.Context, down stack.Group) error {
	return g.awaitWhileHealing(ctx, func(ctx context.Context) error {
		for _, stream := range g.Streams {
			if len(down) > 0 && !stream.CanFailOver(down) {
				continue
			}
			if err := stream.AwaitFlow(ctx, down); err != nil {
				return err
			}
		}
		return nil
	})
}
