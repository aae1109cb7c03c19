package traffic

import (
	"context"
	"errors"
	"time"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// A blockage lasts from AwaitBlocked until AwaitResumed, and is no outage.
type blockage struct {
	period    *history.Period
	confirmed int // The count when the producers were last found blocked.
}

// AwaitBlocked waits until the producers have been blocked for d: each is
// connected, none reconnected, a send waited, and none was confirmed or refused.
func (t *Traffic) AwaitBlocked(ctx context.Context, d time.Duration) error {
	if t.blocked == nil {
		t.blocked = &blockage{period: t.recorder.Period(history.Blocked, t.Stream)}
	}
	ctx, cancel := wait.Within(ctx, d+t.stack.Patience)
	defer cancel()
	return t.wrap(wait.Until(ctx, pollInterval, func() error {
		now := t.ledger.snapshot()
		switch {
		case t.alive.Err() != nil:
			return context.Cause(t.alive)
		case t.producersFinished(now) == nil:
			return errors.New("the producers were never blocked: they have sent all their messages")
		case now.producing < t.Producers || now.unsettled == 0 || time.Since(now.waitingSince) < d:
			return wait.NotYet("the producers were not blocked for %v: %d sends were confirmed and %d refused, over %d connections",
				d, now.Confirmed, now.Refused, now.Connections)
		}
		t.blocked.confirmed = now.Confirmed
		return nil
	}))
}

// AwaitResumed waits until a send has been confirmed since AwaitBlocked returned.
func (t *Traffic) AwaitResumed(ctx context.Context) error {
	blocked := t.blocked
	if blocked == nil {
		return t.wrap(errors.New("the producers cannot resume, since they were not found blocked"))
	}
	t.blocked = nil
	defer blocked.period.End()
	return t.wrap(t.await(ctx, countNothing, func(now progress) error {
		if now.Confirmed == blocked.confirmed {
			return wait.NotYet("the producers are still blocked")
		}
		return nil
	}))
}

// AwaitRefused waits until n sends in all have been refused. reason is the latest one's.
func (t *Traffic) AwaitRefused(ctx context.Context, n int) (reason, err error) {
	err = t.await(ctx, func(now progress) int { return now.Refused }, func(now progress) error {
		if reason = now.refusal; now.Refused < n {
			return wait.NotYet("%d of %d sends were refused", now.Refused, n)
		}
		return nil
	})
	return reason, t.wrap(err)
}

// AwaitUnknown waits until n attempts in all have had no certain outcome. reason is the latest one's.
func (t *Traffic) AwaitUnknown(ctx context.Context, n int) (reason, err error) {
	err = t.await(ctx, func(now progress) int { return now.Unknown }, func(now progress) error {
		if reason = now.unknown; now.Unknown < n {
			return wait.NotYet("%d of %d sends ended with an unknown outcome", now.Unknown, n)
		}
		return nil
	})
	return reason, t.wrap(err)
}

// Release starts consumers that were held, and lets them take the backlog too.
func (t *Traffic) Release() {
	t.ledger.release()
	t.startConsumers()
}
