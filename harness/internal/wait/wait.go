// Package wait waits on conditions, and says what was missing when it gives up.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type notYet struct{ reason string }

func (n notYet) Error() string { return n.reason }

// NotYet is the answer of a condition that does not hold, but still may.
func NotYet(format string, args ...any) error { return notYet{fmt.Sprintf(format, args...)} }

// IsNotYet reports whether err is the answer of [NotYet].
func IsNotYet(err error) bool {
	_, is := errors.AsType[notYet](err)
	return is
}

// Until tries condition at each interval until it returns anything but NotYet.
// If ctx ends first, the error gives the latest reason.
func Until(ctx context.Context, interval time.Duration, condition func() error) error {
	return until(ctx, func() time.Duration { return interval }, condition)
}

// Sparingly is Until for a condition that is costly to try. The longer it has
// waited the less often it tries, so that it does not starve what it waits for.
func Sparingly(ctx context.Context, condition func() error) error {
	began := time.Now()
	return until(ctx, func() time.Duration { return min(50*time.Millisecond+time.Since(began)/5, 2*time.Second) }, condition)
}

func until(ctx context.Context, pause func() time.Duration, condition func() error) error {
	var latest notYet
	for {
		err := condition()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && latest.reason != "":
			// The attempt was cut short, so the one before it knows more.
		case !errors.As(err, &latest):
			return err
		}
		if err := Sleep(ctx, pause()); err != nil {
			return fmt.Errorf("%w: %s", err, latest.reason)
		}
	}
}

// Sleep waits for d, or returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Within returns a context that ends after d, with a cause that says so.
func Within(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d, fmt.Errorf("gave up after %v", d))
}
