package traffic

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/harness/history"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
	"github.com/mqchaos/mqchaos/harness/internal/wait"
)

const (
	minBurstSize, maxBurstSize = 32, 2048
	burstGrowthFactor          = 4
	// burstTimeout bounds each wait while a node is suspended.
	burstTimeout = 5 * time.Second
	// confirmTimeout ends a burst that the suspended node blocks, before the clients would fail over.
	confirmTimeout = time.Second
	// maxRunTime bounds the random time for which a consumer works on a burst before it is suspended again.
	maxRunTime = 40 * time.Millisecond
	// outputLag is how long a message that a service has sent on may take to reach the stream's consumer.
	outputLag = 100 * time.Millisecond
)

// A burst lets the producers send ahead of the rate.
type burst struct {
	remaining atomic.Int64
	wake      chan struct{}
}

func (b *burst) acquire() bool { return b.remaining.Load() > 0 && b.remaining.Add(-1) >= 0 }

// LoadConsumer prepares a fault on a node that may run the service's consumer. At a low rate that is nearly
// always idle, and a crash then shows nothing. So it is suspended while a burst is sent, allowed to work for a
// moment, and suspended again with part of the burst unprocessed. If suspended is true, the caller must unsuspend it.
func (t *Traffic) LoadConsumer(ctx context.Context, node *stack.Node) (suspended bool, err error) {
	size, known := t.burstSizes[node]
	infrastructure := slices.Concat(t.stack.Brokers(), t.receivers())
	if !t.throughService() || known && size == 0 || slices.Contains(infrastructure, node) || t.stack.HoldsAnyNode() {
		return false, nil
	}
	if node.Suspend(ctx) != nil { // It has exited, or the engine cannot pause. The fault goes ahead unprepared.
		return false, context.Cause(ctx)
	}
	defer t.recorder.Period(history.Blocked, t.Stream).End()
	if !known && !t.identifyConsumer(ctx, node) {
		return false, node.Unsuspend(context.WithoutCancel(ctx))
	}
	for size = cmp.Or(size, minBurstSize); ; size *= burstGrowthFactor {
		newestID, _ := t.sendBurst(ctx, size)
		if size <= maxBurstSize { // A consumer that finishes even the largest burst gets its fault before it starts on one.
			if err := errors.Join(node.Unsuspend(ctx), wait.Sleep(ctx, rand.N(maxRunTime)), node.Suspend(ctx)); err != nil {
				return true, err
			}
		}
		count, _ := t.countUnprocessed(ctx, newestID)
		if count > 0 || size > maxBurstSize || ctx.Err() != nil {
			t.burstSizes[node] = size
			t.recorder.Unprocessed(t.Stream, node.Name, uint32(count))
			return true, context.Cause(ctx)
		}
	}
}

// identifyConsumer reports whether the suspended node is a consumer: sends are still
// confirmed and the output can still be read, but messages stay unprocessed.
func (t *Traffic) identifyConsumer(ctx context.Context, node *stack.Node) bool {
	newestID, confirmed := t.sendBurst(ctx, minBurstSize)
	if !confirmed || wait.Sleep(ctx, t.Quiet) != nil {
		return false // Not remembered, since packet loss stalls sends too.
	}
	count, observed := t.countUnprocessed(ctx, newestID)
	if !observed || count == 0 {
		t.burstSizes[node] = 0
		return false
	}
	return true
}

// sendBurst sends up to size messages more than the consumers' backlog, and reports whether confirms kept coming.
func (t *Traffic) sendBurst(ctx context.Context, size int) (newestID uint64, confirmed bool) {
	began, before := time.Now(), t.Counts().Confirmed
	size = min(size, maxBurstSize) + t.Backlog
	t.burst.remaining.Store(int64(size))
	defer t.burst.remaining.Store(0)
	signal(t.burst.wake)
	t.pollBriefly(ctx, func(now progress) bool {
		newestID, confirmed = now.newestSentID, min(time.Since(began), time.Since(now.lastConfirm)) < confirmTimeout
		return !confirmed || now.Confirmed >= before+size
	})
	return newestID, confirmed
}

// countUnprocessed returns how many confirmed messages up to newestID have not come out of the service.
func (t *Traffic) countUnprocessed(ctx context.Context, newestID uint64) (count int, observed bool) {
	began := time.Now()
	observed = t.pollBriefly(ctx, func(now progress) bool {
		if t.sink != nil {
			return now.listedAt.After(began)
		}
		return min(time.Since(began), time.Since(now.lastActivity)) > outputLag
	})
	return max(0, t.ledger.countUnconsumed(newestID)-t.Backlog), observed
}

// pollBriefly reports whether the condition came true within burstTimeout.
func (t *Traffic) pollBriefly(ctx context.Context, condition func(progress) bool) bool {
	ctx, cancel := wait.Within(ctx, burstTimeout)
	defer cancel()
	return wait.Until(ctx, pollInterval, func() error {
		if !condition(t.ledger.snapshot()) {
			return wait.NotYet("the condition does not hold")
		}
		return nil
	}) == nil
}
