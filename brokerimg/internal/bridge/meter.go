package bridge

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A meter is a consumer that only counts. It never holds a message up.
type meter interface {
	consumer
	count()
	run(ctx context.Context, b *Bridge, s *source) error
}

// A rate counts messages by the period.
type rate struct {
	period, initialDelay time.Duration
	messages             atomic.Int64
}

func every(period time.Duration) *rate { return &rate{period: period, initialDelay: likePeriod} }

func (r *rate) count() { r.messages.Add(1) }

// each reports every period's count until ctx ends. The time is when the period was due to end, since
// two late reports with the same second would overwrite one another in Graphite.
func (r *rate) each(ctx context.Context, report func(count int64, end time.Time)) {
	end := time.Now().Add(r.initialDelay)
	if r.initialDelay == likePeriod {
		end = time.Now().Add(r.period)
	}
	for ; sleep(ctx, time.Until(end)); end = end.Add(r.period) {
		report(r.messages.Swap(0), end)
	}
}

// A rateLog is a <log> element.
type rateLog struct {
	*rate
	label string
	min   int64
}

func (*rateLog) publishes() bool { return false }

func (l *rateLog) run(ctx context.Context, b *Bridge, _ *source) error {
	l.each(ctx, func(count int64, _ time.Time) {
		if count >= l.min {
			b.log.Info("messages", "label", l.label, "count", count, "period", l.period)
		}
	})
	return nil
}

// An idleExit is an <exitAfterNoMessages> element.
type idleExit struct {
	limit  time.Duration // 0 is never
	active chan struct{}
}

func (*idleExit) publishes() bool { return false }
func (e *idleExit) count()        { signal(e.active) }

func (e *idleExit) run(ctx context.Context, _ *Bridge, s *source) error {
	if e.limit == 0 {
		return nil
	}
	idle := time.NewTimer(e.limit)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-e.active:
			idle.Reset(e.limit)
		case <-idle.C:
			return fmt.Errorf("%s has had no message for %v, and has <exitAfterNoMessages>", s, e.limit)
		}
	}
}
