// Package bridge moves messages from the queues and topics of ActiveMQ or mqbroker to RabbitMQ, and
// counts them.
//
// Delivery is at least once and in order. A message is acknowledged to its source only when RabbitMQ has
// confirmed it, and not returned it, for every <bridge> of that source. The bridge stores nothing, so
// it may be killed at any moment. Whatever it cannot do now it waits for, and says so; only a message
// that could never be published is set aside, on the source's dead letter queue.
package bridge

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Grace is how long a stopping bridge waits for confirmations in flight, so as to leave no duplicates.
// The sources then get as long again to take the acknowledgements.
const Grace = time.Second

// A Bridge runs one Config, once.
type Bridge struct {
	config *Config
	log    *slog.Logger
	target *target

	mu         sync.Mutex
	conditions []*condition
}

// New returns a bridge that has yet to connect.
func New(config *Config, log *slog.Logger) *Bridge { return &Bridge{config: config, log: log} }

// Run works until ctx ends, and then returns nil within twice Grace. Its only error comes from
// <exitAfterNoMessages>.
func (b *Bridge) Run(ctx context.Context) error {
	parts, ctx := errgroup.WithContext(ctx)
	dropTarget, dropTargetNow := after(ctx, Grace)
	dropSources, dropSourcesNow := after(ctx, 2*Grace)
	defer dropSourcesNow()

	var publishing sync.WaitGroup
	if server := b.config.rabbit; server != nil {
		b.target = newTarget(b, server)
		publishing.Go(func() { b.target.run(ctx, dropTarget) })
	}
	for _, server := range b.config.brokers {
		r := newReader(b, server)
		parts.Go(func() error { r.run(ctx, dropSources); return nil })
		for _, s := range server.sources {
			for _, c := range s.consumers {
				if m, ok := c.(meter); ok {
					parts.Go(func() error { return m.run(ctx, b, s) })
				}
			}
		}
	}
	err := parts.Wait()
	dropTargetNow()
	publishing.Wait()
	return err
}

// after returns a context that ends some time after ctx does.
func after(ctx context.Context, delay time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(delay, cancel) })
	return later, cancel
}

// Waiting says what is holding the bridge up, and is empty if nothing is.
func (b *Bridge) Waiting() (reasons []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.conditions) == 0 {
		return []string{"starting"}
	}
	for _, c := range b.conditions {
		if reason := c.waitingFor(); reason != "" {
			reasons = append(reasons, c.name+": "+reason)
		}
	}
	slices.Sort(reasons)
	return reasons
}

// newCondition registers a part, such as ("source", "queue://orders").
func (b *Bridge) newCondition(kind, name, waitingFor string) *condition {
	c := &condition{name: kind + " " + name, log: b.log.With(kind, name)}
	c.expect(waitingFor)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.conditions = append(b.conditions, c)
	return c
}
