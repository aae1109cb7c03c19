package broker

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// Consumer receives deliveries from one or more queues.
type Consumer struct {
	session     *Session
	id          string
	destination message.Destination
	parts       []message.Destination
	selector    *selector.Selector
	exclusive   bool
	priority    int
	browsing    bool
	weight      int64
	onDelivery  func(*Delivery)
	lane        *lane // set if the consumer is a link's

	taps    []*tap
	turn    int // the index in taps to serve first
	started bool
	closed  atomic.Bool

	// There is room for a delivery while fewer than prefetch are unsettled, or fewer than allowed have
	// been made.
	prefetch           int
	delivered, allowed uint64
	unsettled          ordered.Map[*Delivery]
	// The extension counts the unsettled deliveries up to extendedThrough, which take no room.
	extension       int
	extendedThrough uint64
	pullTimer       *timer

	// Set while the consumer is watched.
	drained func(delivered uint64)
	browsed func()
}

func (b *Broker) newConsumer(s *Session, request Subscription, parts []message.Destination) *Consumer {
	policy := b.policyFor(parts[0])
	c := &Consumer{
		session:     s,
		id:          s.nextName(),
		destination: request.Destination,
		parts:       parts,
		exclusive:   request.Exclusive || policy.Exclusive,
		browsing:    request.Browse,
		onDelivery:  request.Deliver,
		prefetch:    request.Prefetch,
	}
	if slices.ContainsFunc(parts, func(d message.Destination) bool { return !d.Kind.IsTopic() }) {
		c.selector = request.Selector // a topic's messages are filtered as they arrive
	}
	if policy.ConsumerPriority {
		c.priority = request.Priority
	}
	if c.prefetch == PolicyPrefetch {
		c.prefetch = policy.prefetchFor(request, parts[0].Kind)
	}
	return c
}

// Allow lets deliveries through until the consumer has had total in all. Counting from the start
// keeps it right however many deliveries are still on their way to the client.
func (c *Consumer) Allow(total uint64) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	c.allowed = total
	b.wakeFor(c)
}

// Drain delivers what is allowed and available now, withdraws the rest of the allowance, and then
// calls done with the number of deliveries made in all. A later Drain replaces one that is unanswered.
func (c *Consumer) Drain(done func(delivered uint64)) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	b.drain(c, done)
}

func (b *Broker) drain(c *Consumer, done func(delivered uint64)) {
	if c.drained == nil && c.browsed == nil {
		b.watched = append(b.watched, c)
	}
	c.drained = done
	b.wakeFor(c)
}

// What to tell Close of deliveries that the application may have seen.
const (
	NoneSeen uint64 = 0
	AllSeen  uint64 = math.MaxUint64
)

// Close ends the consumer and returns its unsettled deliveries to their queues, flagged as redelivered
// up to the Sequence seenThrough. Those accepted in an open transaction stay with the transaction.
func (c *Consumer) Close(seenThrough uint64) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	b.closeConsumer(c, seenThrough)
}

func (b *Broker) closeConsumer(c *Consumer, seenThrough uint64) {
	if c.closed.Swap(true) {
		return
	}
	c.stopPull()
	delete(c.session.consumers, c)
	c.weigh(-1)
	b.patternConsumers = without(b.patternConsumers, c)
	b.watched = without(b.watched, c)
	for _, t := range c.taps {
		b.detach(t)
	}
	for sequence, d := range c.unsettled.From(0) {
		if !c.browsing {
			b.giveBack(*d, sequence <= seenThrough)
		}
	}
	c.taps, c.unsettled = nil, ordered.Map[*Delivery]{}
	b.adviseConsumer(c, removed)
	b.announceDemand()
}

func (c *Consumer) matches(d message.Destination) bool {
	return slices.ContainsFunc(c.parts, func(part message.Destination) bool { return selectsDestination(part, d) }) &&
		c.session.mayRead(d)
}

func (c *Consumer) hasRoom() bool {
	return c.started && (c.unsettled.Len()-c.extension < c.prefetch || c.delivered < c.allowed)
}

func (b *Broker) attach(c *Consumer, q *queue) {
	t := &tap{consumer: c, queue: q}
	c.taps = append(c.taps, t)
	if c.browsing {
		q.browsers = append(q.browsers, t)
		return
	}
	at := len(q.takers)
	for at > 0 && q.takers[at-1].consumer.priority < c.priority {
		at--
	}
	if q.takers = slices.Insert(q.takers, at, t); len(q.takers) == 1 {
		b.putQueue(q)
	}
}

func (b *Broker) detach(t *tap) {
	q := t.queue
	if t.consumer.browsing {
		q.browsers = without(q.browsers, t)
		return
	}
	q.takers = without(q.takers, t)
	q.releaseGroups(t.consumer)
	b.rewindLanes(q)
	switch {
	case q.deleted:
	case q.isLiveSubscription():
		b.deleteQueue(q)
	case len(q.takers) == 0:
		b.putQueue(q)
	default:
		b.wake(q)
	}
}

// wakeFor is called when c may have room. It starts with another queue each time, so that one busy
// queue does not starve the rest.
func (b *Broker) wakeFor(c *Consumer) {
	c.turn++
	for i := range c.taps {
		if q := c.taps[(c.turn+i)%len(c.taps)].queue; q.ready.length > 0 {
			b.wake(q)
		}
	}
}

// notifyWatched answers the drains and ends the browses for which dispatch has nothing more.
func (b *Broker) notifyWatched() {
	b.watched = slices.DeleteFunc(b.watched, func(c *Consumer) bool {
		if !c.started || slices.ContainsFunc(c.taps, func(t *tap) bool { return t.queue.holds > 0 }) {
			return false
		}
		if c.browsed != nil && c.hasRoom() {
			c.browsed()
			c.browsed = nil
			for _, t := range c.taps {
				b.detach(t)
			}
			c.taps = nil
			b.patternConsumers = without(b.patternConsumers, c)
		}
		if c.drained != nil {
			c.allowed = c.delivered
			c.drained(c.delivered)
			c.drained = nil
		}
		return c.browsed == nil
	})
}
