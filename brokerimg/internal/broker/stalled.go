package broker

import (
	"slices"
	"time"
)

// A subscription that is not durable may collect a backlog, and its producers wait once that fills
// the broker. But a subscriber that has stopped would then stop every producer of every destination,
// for messages that end with its connection anyway. So that connection is ended.
const (
	// stallPatience is how long such a subscriber may acknowledge nothing while the broker is full.
	stallPatience = 5 * time.Second
	// stallBytes is the least backlog, on disk or in the index, that is worth a connection.
	stallBytes = 16 << 20
)

// watchSubscribers is called when a send finds the whole broker short of room. It looks at most once in
// stallPatience, and drops only at a look, so nobody is dropped for a shortage that has passed.
func (b *Broker) watchSubscribers() {
	if b.watchingSubscribers {
		return
	}
	b.watchingSubscribers = true
	for _, s := range b.sessions {
		for c := range s.consumers {
			for _, t := range c.taps {
				b.lookAt(t)
			}
		}
	}
	b.after(stallPatience, func() {
		b.watchingSubscribers = false
		if slices.ContainsFunc(b.lines, func(l *line) bool { return l.shortage.isBrokerWide() }) {
			b.watchSubscribers()
		}
	})
}

// burden is what the last look found of a subscriber. The zero value is no burden.
type burden struct {
	found        bool
	acknowledged uint64
}

func (b *Broker) lookAt(t *tap) {
	q, drop, before := t.queue, t.consumer.session.client.Drop, t.burden
	t.burden = burden{b.isBurden(q), q.totals.Acknowledged}
	if t.burden.found && t.burden == before && drop != nil {
		drop(refuse(NoRoom, "the broker is full, and the subscriber of %s has acknowledged none of its %d messages in %v",
			q.destination, q.count, stallPatience))
	}
}

// isBurden leaves out a backlog that is kept in memory, since that is how flow control is asked for.
func (b *Broker) isBurden(q *queue) bool {
	return q.isLiveSubscription() && !q.isInMemory() && q.conduitOf == nil &&
		q.bytes >= min(stallBytes, b.options.TempLimit/16, b.options.MemoryLimit)
}

// isBrokerWide reports whether any subscriber's backlog counts toward the limit that was reached.
func (s *shortage) isBrokerWide() bool {
	return s.resource == tempSpace || (s.resource == memory && !s.queue.isInMemory())
}
