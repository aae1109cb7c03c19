package traffic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// superviseInterval is how often a wait for flow asks Docker about restarted nodes.
const superviseInterval = 500 * time.Millisecond

// ErrUnavailable marks a stream that did not flow when it should have. The history has recorded it.
var ErrUnavailable = errors.New("traffic did not resume")

// A flowStall is a stall that only the stack can have caused.
type flowStall struct{ *stallError }

// awaitLive is await for a condition that any working stack meets. Meanwhile it looks after restarted nodes.
func (t *Traffic) awaitLive(ctx context.Context, measure metric, condition func(progress) error) error {
	supervisedAt := time.Now()
	err := t.await(ctx, measure, func(now progress) error {
		if time.Since(supervisedAt) > superviseInterval {
			if err := t.stack.SuperviseRestarts(ctx); err != nil {
				return err
			}
			supervisedAt = time.Now()
		}
		return condition(now)
	})
	if stall, stalled := errors.AsType[*stallError](err); stalled {
		return flowStall{stall}
	}
	return err
}

// CanFailOver reports whether the stream's clients use one of the nodes, and have another to go to at each end.
func (t *Traffic) CanFailOver(down stack.Group) bool {
	ends := []stack.Group{t.Send.Nodes, t.receivers(), t.rivals()}
	return slices.ContainsFunc(ends, down.Intersects) && !slices.ContainsFunc(ends, func(end stack.Group) bool { return len(end.Without(down)) == 0 })
}

// DependsOn reports whether no correct stack could deliver without the nodes: they are
// all that one end of the stream has, or the only consumer that its service is known to have.
func (t *Traffic) DependsOn(nodes stack.Group) bool {
	var consumers stack.Group
	for node, size := range t.burstSizes {
		if size > 0 {
			consumers = append(consumers, node.ListReplicas()...)
		}
	}
	return slices.ContainsFunc([]stack.Group{t.Send.Nodes, t.receivers(), consumers}, func(end stack.Group) bool {
		return len(end) > 0 && len(end.Without(nodes)) == 0
	})
}

// AwaitFlow waits until messages pass from end to end, with the given nodes down and no others.
// If they do not within the wait timeout, it records that and returns [ErrUnavailable].
func (t *Traffic) AwaitFlow(ctx context.Context, down stack.Group) error {
	start := t.ledger.snapshot()
	var idle *history.Period
	setPacingPaused := func(paused bool) {
		t.pacingPaused.Store(paused)
		if paused && idle == nil {
			idle = t.recorder.Period(history.Idle, t.Stream)
		} else if !paused && idle != nil {
			idle.End()
			idle = nil
		}
	}
	defer setPacingPaused(false)
	// A consumer that is working through its backlog is making progress.
	err := t.awaitLive(ctx, func(now progress) int { return int(now.newestDeliveredID) }, func(now progress) error {
		switch {
		case t.producersFinished(now) == nil:
		case now.Confirmed == start.Confirmed:
			return wait.NotYet("no send was confirmed")
		case now.newestDeliveredID <= start.newestSentID && t.expectsDeliveries(now):
			// Behind a service that is slower than the rate, each wait would multiply the backlog for the next.
			isCatchingUp := now.Confirmed > start.Confirmed+min(t.Rate, maxPrefetch) && time.Since(now.lastActivity) < 2*t.Quiet
			setPacingPaused(t.throughService() && isCatchingUp && now.backlog > t.Backlog)
			// An older message proves nothing: it may have passed a service or bridge before that lost its connection.
			return wait.NotYet("sends were confirmed, but none of them came out at the receiving end")
		}
		return nil
	})
	if stall, stalled := errors.AsType[flowStall](err); stalled {
		if len(down) == 0 {
			t.unavailable.Store(true)
		}
		err = t.recordUnavailable(stall, down)
	}
	return t.wrap(err)
}

// expectsDeliveries reports whether a confirm should soon be followed by a delivery.
func (t *Traffic) expectsDeliveries(now progress) bool {
	return !now.holding && !t.HoldConsumers && t.Schedule == Schedule{} && t.TTL == 0
}

func (t *Traffic) recordUnavailable(stall flowStall, down stack.Group) error {
	situation := "with all faults healed"
	if len(down) > 0 {
		situation = fmt.Sprintf("on another node while %s was down", down)
	}
	err := fmt.Errorf("%w %s (%s)", ErrUnavailable, situation, stall.summary)
	t.recorder.Unavailable(t.Stream, err, down.Names()...)
	return err
}
