package amqp

// maxAhead bounds the deliveries that a consumer takes from its queue before they are written. A
// client that grants endless credit and reads slowly would otherwise claim the whole queue.
const maxAhead = 2048

// allowance turns a consumer's link credit into what the core allows it. The two counts differ: the
// core's includes deliveries that were never sent, and the link's includes credit that was drained.
type allowance struct {
	deliveryCount, credit uint32 // as the link has them
	draining              bool

	handled, allowed uint64 // as the core counts
	// round numbers the changes of allowed; an answer to a drain holds only for its own round.
	round uint64
	// exhausted says that the core had nothing more in this round after so many deliveries.
	exhausted   bool
	exhaustedAt uint64
}

func (c *conn) setCredit(l *link, credit uint32, drain bool) {
	l.consumer.credit, l.consumer.draining = credit, drain
	c.renew(l)
}

// renew starts a round.
func (c *conn) renew(l *link) {
	if l.over.Load() {
		return
	}
	k := l.consumer
	k.allowed, k.exhausted = k.handled+uint64(min(k.credit, maxAhead)), false
	k.round++
	k.core.Allow(k.allowed)
	if round := k.round; k.draining {
		k.core.Drain(func(delivered uint64) {
			c.outbox.Push(task(func() error { return c.drained(l, round, delivered) }))
		})
	}
	c.FlushLater()
}

func (c *conn) drained(l *link, round, delivered uint64) error {
	k := l.consumer
	if round == k.round {
		k.exhausted, k.exhaustedAt = true, delivered
		return c.answerDrain(l)
	}
	if !k.draining {
		c.renew(l) // the late answer has withdrawn what a newer round allowed
	}
	return nil
}

// advance follows each delivery, once it has been written whole or skipped.
func (c *conn) advance(l *link) error {
	k := l.consumer
	if k.allowed < k.handled+uint64(min(k.credit, maxAhead/2)) {
		c.renew(l)
	}
	return c.answerDrain(l)
}

// answerDrain uses up the credit, once the deliveries that came before the core's answer are out.
func (c *conn) answerDrain(l *link) error {
	k := l.consumer
	if !k.exhausted || k.handled < k.exhaustedAt {
		return nil
	}
	k.deliveryCount, k.credit, k.exhausted = k.deliveryCount+k.credit, 0, false
	return c.writeLinkFlow(l)
}
