package broker

import (
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Totals count the broker's events since it became active.
type Totals struct {
	Connections uint64
	Refused     uint64 // sends
}

// QueueTotals count one queue's messages since the broker became active.
type QueueTotals struct {
	Enqueued, Acknowledged, Forwarded, Expired, DeadLettered uint64
}

// Stats is a snapshot of the broker.
type Stats struct {
	Totals
	OpenConnections  int
	BlockedProducers int
	// Links counts those over which this broker can forward now, and Transfers the messages that are
	// pinned to any link.
	Links, Transfers int
	// RemoteDemands counts the consumers and subscriptions that each link has told of.
	RemoteDemands int
	// Messages are those in all queues and subscriptions.
	Messages                           int64
	MemoryBytes, StoreBytes, TempBytes int64
	// Queues has the durable ones: named queues, durable subscriptions and the topics of links.
	Queues  []QueueStats
	Jobs    JobStats
	Journal journal.Stats
}

// QueueStats is a snapshot of one queue or durable subscription.
type QueueStats struct {
	QueueTotals
	Destination message.Destination
	// Subscription is "clientID:name", or empty for a queue.
	Subscription string
	// Messages includes those that are with a consumer.
	Messages  int64
	Consumers int
}

// Stats returns a snapshot.
func (b *Broker) Stats() Stats {
	b.mu.Lock()
	defer b.unlock()
	used := b.usage
	stats := Stats{
		Totals:           b.totals,
		OpenConnections:  len(b.sessions),
		BlockedProducers: len(b.lines),
		Messages:         used.index / indexBytes,
		MemoryBytes:      used.index + used.cached + used.transactions + used.waiting,
		StoreBytes:       used.store,
		TempBytes:        used.temp,
		Jobs:             b.jobStats(),
		Journal:          b.store.Stats(),
	}
	for _, q := range b.queues {
		if q.durable {
			stats.Queues = append(stats.Queues, q.stats())
		}
	}
	for _, q := range b.durables {
		stats.Queues = append(stats.Queues, q.stats())
	}
	for _, l := range b.links {
		if l.forwarder != nil {
			stats.Links++
		}
		stats.RemoteDemands += len(l.demands)
		stats.Transfers += l.pins.Len()
		for _, q := range l.conduits {
			if q.durable {
				stats.Queues = append(stats.Queues, q.stats())
			}
		}
	}
	return stats
}

// Name names the queue or subscription, for people.
func (s QueueStats) Name() string {
	if s.Subscription == "" {
		return s.Destination.String()
	}
	return s.Destination.String() + " (" + s.Subscription + ")"
}

func (q *queue) stats() QueueStats {
	var subscription string
	if l := q.conduitOf; l != nil {
		subscription = "link " + l.Name + " to " + l.Peer
	} else if q.subscription != nil {
		subscription = q.subscription.String()
	}
	return QueueStats{q.totals, q.destination, subscription, q.count, len(q.takers)}
}
