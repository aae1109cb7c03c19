package traffic

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

// A metric is a count that rises while a wait is getting closer to its end.
type metric func(progress) int

func countConfirmed(now progress) int    { return now.Confirmed }
func countAnswered(now progress) int     { return now.Confirmed + now.Refused }
func countAcknowledged(now progress) int { return now.Acknowledged }
func countSubscribed(now progress) int   { return now.subscribed }

// countNothing gives a wait a fixed timeout.
func countNothing(progress) int { return 0 }

// A stallError ends a wait whose metric has stopped rising.
type stallError struct {
	summary string // One line.
	details error
}

func (e *stallError) Error() string { return errors.Join(errors.New(e.summary), e.details).Error() }

// await waits for a condition for as long as the metric keeps rising, and then for the stack's wait timeout.
func (t *Traffic) await(ctx context.Context, measure metric, condition func(progress) error) error {
	return t.awaitWithin(ctx, t.stack.Patience, measure, condition)
}

func (t *Traffic) awaitWithin(ctx context.Context, timeout time.Duration, measure metric, condition func(progress) error) error {
	highest, risenAt := 0, time.Now()
	return wait.Until(ctx, pollInterval, func() error {
		now := t.ledger.snapshot()
		err := condition(now)
		switch {
		case err == nil:
			return nil
		case t.alive.Err() != nil:
			return context.Cause(t.alive)
		case !wait.IsNotYet(err):
		case measure(now) > highest:
			highest, risenAt = measure(now), time.Now()
		case time.Since(risenAt) > timeout && time.Since(t.stack.CalmAt()) > timeout: // TCP may still be backing off.
			return &stallError{fmt.Sprintf("no progress for %v: %v", timeout, err), errors.Join(now.trouble, t.stack.Crashes(ctx))}
		}
		return err
	})
}
