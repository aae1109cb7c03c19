package traffic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// minLossTimeoutFactor is the least number of quiet periods for which a missing message is awaited.
const minLossTimeoutFactor = 12

// getLossTimeout returns how long nothing must arrive before a missing message is called lost. A correct
// broker may hold a dead connection's messages for a minute, as RabbitMQ 4.3's quorum queues do, and the
// wait costs time only if something is missing. Non-persistent messages are expected to go missing.
func (t *Traffic) getLossTimeout() time.Duration {
	switch {
	case t.LossTimeout > 0:
		return t.LossTimeout
	case t.NonPersistent:
		return t.Quiet * minLossTimeoutFactor
	}
	return max(t.Quiet*minLossTimeoutFactor, t.stack.Patience)
}

// Drain heals every fault, lets the producers finish, and consumes all that is
// left. It then stops the traffic, and searches the other nodes for whatever is
// missing. Whether it was complete, and if not why, is in the history, for the
// verdict to say. A second call does nothing.
func (t *Traffic) Drain(ctx context.Context) {
	t.drained.Do(func() {
		quiet, err := t.drain(ctx)
		stall, stalled := errors.AsType[flowStall](err)
		if stalled {
			err = errors.New(stall.summary)
		} else if errors.Is(err, stack.ErrRestartFailed) {
			err = fmt.Errorf("a node %w", stack.ErrRestartFailed) // The anomaly has the details.
		}
		if t.sink != nil && t.alive.Err() == nil {
			timeout := t.stack.Patience
			if err != nil {
				timeout = 0
			}
			err = errors.Join(err, t.sink.settle(ctx, timeout))
		}
		if err != nil {
			t.recorder.DrainFailed(t.Stream, err)
		} else {
			t.recorder.Drained(t.Stream, quiet)
		}
		places := t.places()
		t.Stop()
		t.search(ctx, places)

		if stalled || err == nil && t.ledger.snapshot().backlog > 0 {
			if err := t.detectCompetitor(ctx); err != nil {
				t.recorder.DrainFailed(t.Stream, err)
				return
			}
		}
		if stalled && !t.stack.HoldsAnyNode() {
			_ = t.recordUnavailable(stall, nil) // The verdict reports it.
		}
	})
}

// drain goes on past a node that is not ready, to find out whether the stream is unavailable for it.
func (t *Traffic) drain(ctx context.Context) (quiet time.Duration, err error) {
	if t.unavailable.Load() {
		return 0, ErrUnavailable
	}
	notReady := t.stack.Heal(ctx)
	if notReady == nil {
		notReady = cmp.Or(t.stack.SuperviseRestarts(ctx), t.stack.AwaitRestarted(ctx))
	}
	if _, readiness := errors.AsType[stack.ReadinessError](notReady); notReady != nil && !readiness {
		return 0, notReady
	}
	if t.Messages == Unlimited {
		t.stopPacing()
	}
	t.Release()
	if err := t.awaitLive(ctx, countAnswered, t.producersFinished); err != nil {
		return 0, err
	}
	if err := t.awaitDue(ctx); err != nil {
		return 0, err
	}
	t.recorder.Drain(t.Stream)
	began := time.Now()
	if err := t.exchangeMarkers(ctx); err != nil || notReady != nil {
		return 0, cmp.Or(err, notReady)
	}
	return t.awaitSilence(ctx, max(t.getLossTimeout(), t.stack.CalmAt().Sub(began)))
}

// exchangeMarkers sends a marker through each node that serves, and waits until all have arrived.
func (t *Traffic) exchangeMarkers(ctx context.Context) error {
	markers, err := t.sendMarkers(ctx, func(node string) string { return node })
	if err != nil {
		return err
	}
	return t.awaitLive(ctx, countAcknowledged, func(now progress) error {
		for _, marker := range markers {
			if !t.ledger.markerArrived(marker, 1+t.Schedule.Repeat) {
				return wait.NotYet("%d messages were consumed, but not the marker sent through %s", now.Acknowledged, marker)
			}
		}
		return nil
	})
}

// awaitSilence waits until nothing has arrived for the quiet period, or for lossTimeout while a message is missing.
func (t *Traffic) awaitSilence(ctx context.Context, lossTimeout time.Duration) (quiet time.Duration, err error) {
	notify := sync.OnceFunc(func() {
		if t.Notify != nil {
			t.Notify(fmt.Sprintf("waiting up to %v for the missing messages (%d)", lossTimeout.Round(time.Second), t.ledger.snapshot().countMissing()))
		}
	})
	err = t.awaitWithin(ctx, t.stack.Patience+lossTimeout, countAcknowledged, func(now progress) error {
		if err := t.allSubscribed(now); err != nil {
			return err
		}
		silence := time.Since(now.lastActivity)
		quiet = t.Quiet
		if now.countMissing() > 0 {
			quiet = max(quiet, lossTimeout)
		}
		if silence > t.Quiet && silence < quiet {
			notify()
		}
		if now.held > 0 || now.acksInFlight > 0 || silence < quiet {
			return wait.NotYet("%d messages were consumed, but deliveries have not paused for %v", now.Acknowledged, quiet)
		}
		return nil
	})
	return quiet, err
}

func (t *Traffic) producersFinished(now progress) error {
	select {
	case <-t.produced:
		return nil
	default:
		return wait.NotYet("%d sends were answered, but the producers have more", now.Confirmed+now.Refused)
	}
}
