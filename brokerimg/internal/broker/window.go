package broker

import (
	"math"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// These calls serve clients that steer their own prefetch window and keep their own redelivery policy.

// PolicyPrefetch returns the number that PolicyPrefetch stands for in the request.
func (b *Broker) PolicyPrefetch(request Subscription) int {
	first := request.Destination
	if parts, err := first.Parts(); err == nil {
		first = parts[0]
	}
	return b.policyFor(first).prefetchFor(request, first.Kind)
}

func (p *Policy) prefetchFor(request Subscription, kind message.Kind) int {
	switch {
	case request.Browse:
		return p.BrowserPrefetch
	case request.DurableName != "":
		return p.DurablePrefetch
	case kind.IsTopic():
		return p.TopicPrefetch
	}
	return p.QueuePrefetch
}

// SetPrefetch changes how many deliveries may be unsettled.
func (c *Consumer) SetPrefetch(prefetch int) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	c.prefetch = prefetch
	b.wakeFor(c)
}

// Extend takes the deliveries up to a Sequence out of the prefetch window and leaves them unsettled, so
// that an application can acknowledge a batch that is larger than its prefetch.
func (c *Consumer) Extend(through uint64) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	through = min(through, c.delivered)
	for sequence := range c.unsettled.From(c.extendedThrough + 1) {
		if sequence > through {
			break
		}
		c.extension++
	}
	c.extendedThrough = max(c.extendedThrough, through)
	b.wakeFor(c)
}

// countExtension keeps the extension right when d leaves the unsettled deliveries, or returns to them.
func (c *Consumer) countExtension(d *Delivery, sign int) {
	if d.Sequence <= c.extendedThrough {
		c.extension += sign
	}
}

// Forever, as the wait of a Pull, has no end.
const Forever time.Duration = math.MaxInt64

// Pull allows one delivery, and calls nothing if there has been none after the wait. It replaces an
// earlier Pull that is unanswered.
func (c *Consumer) Pull(wait time.Duration, nothing func()) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	c.stopPull()
	wanted := c.delivered + 1
	c.allowed = wanted
	b.wakeFor(c)
	giveUp := func() {
		b.drain(c, func(delivered uint64) {
			if delivered < wanted {
				nothing()
			}
		})
	}
	switch {
	case wait <= 0:
		giveUp()
	case wait < Forever:
		var own *timer
		own = b.after(wait, func() {
			if c.pullTimer == own {
				giveUp()
			}
		})
		c.pullTimer = own
	}
}

func (c *Consumer) stopPull() {
	if c.pullTimer != nil {
		c.pullTimer.Stop()
		c.pullTimer = nil
	}
	if c.drained != nil && c.browsed == nil {
		c.session.broker.watched = without(c.session.broker.watched, c)
	}
	c.drained = nil
}

// Abandon is Close for an application that had the deliveries up to a Sequence and gave up on them.
// Each counts one failure, so that a client which opens a new consumer for every try still reaches its
// limit. The broker sets no limit of its own on these.
func (c *Consumer) Abandon(seenThrough uint64) {
	b := c.session.broker
	b.mu.Lock()
	defer b.unlock()
	for !c.browsing {
		sequence, oldest := c.unsettled.First(0)
		if oldest == nil || sequence > seenThrough {
			break
		}
		d := *oldest
		c.letGo(d)
		e := d.entry
		if d.queue.deleted || d.queue.isLiveSubscription() {
			b.giveBack(d, true)
		} else if m := b.mustLoad(d.queue, d.id, &e); m != nil {
			e.countFailure()
			b.redeliver(d.queue, d.id, e, m, 0)
		}
	}
	b.closeConsumer(c, NoneSeen)
}

// IsPresumedSeen reports whether Redeliveries is 1 only because the message was in its queue when an
// earlier term ended. Most such messages never reached a consumer.
func (d *Delivery) IsPresumedSeen() bool {
	return d.Redeliveries > 0 && d.entry.attemptCount() == 0 && !d.entry.is(seen)
}

// Identity names the message's place in its queue. It is the same at each redelivery, also in later
// terms, and no other message ever has it.
func (d *Delivery) Identity() (scope string, number uint64) {
	b := d.consumer.session.broker
	if d.entry.is(stored) {
		return b.StoreID(), d.id
	}
	return b.id, d.id // a later term may use the number again
}
