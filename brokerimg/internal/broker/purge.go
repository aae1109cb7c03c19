package broker

import (
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// idleness is what the last purge saw of a queue.
type idleness struct {
	since    time.Time // zero unless it was empty and had no consumer
	enqueued uint64
}

// schedulePurge has idle queues deleted from time to time, where their policy asks for it.
func (b *Broker) schedulePurge() {
	if b.options.PurgePeriod <= 0 {
		return
	}
	b.after(b.options.PurgePeriod, func() {
		for _, q := range b.queues {
			if b.isIdle(q) {
				b.log.Info("idle queue deleted", "destination", q.destination.String())
				b.deleteQueue(q)
			}
		}
		b.schedulePurge()
	})
}

func (b *Broker) isIdle(q *queue) bool {
	if !q.policy.Purge || q.destination.Kind != message.Queue || slices.Contains(b.options.Destinations, q.destination) {
		return false
	}
	switch {
	case q.count > 0 || len(q.takers)+len(q.browsers) > 0:
		q.idle = idleness{}
		return false
	case q.idle.since.IsZero() || q.idle.enqueued != q.totals.Enqueued:
		q.idle = idleness{time.Now(), q.totals.Enqueued}
	}
	return time.Since(q.idle.since) >= q.policy.PurgeAfter
}
