package broker

import "github.com/mqchaos/mqchaos/brokerimg/internal/message"

// Delivery is one message in one consumer's hands, until it is settled or the consumer closes. It
// does not hold the message in memory, so a slow client's backlog of deliveries costs little.
type Delivery struct {
	// Sequence numbers the consumer's deliveries, from 1.
	Sequence uint64
	// Redeliveries is 0 only if no consumer can have had the message before.
	Redeliveries int
	// FirstInGroup says that this delivery gave the message's group to the consumer.
	FirstInGroup bool

	consumer *Consumer
	queue    *queue
	id       uint64
	entry    entry
}

// Outcome is a consumer's verdict on a delivery.
type Outcome uint8

// The outcomes.
const (
	// Accepted consumes the message.
	Accepted Outcome = iota
	// Released returns it as it was: the application never acted on it.
	Released
	// Failed counts one failure. The message returns until its tries are used up, and is then
	// dead-lettered.
	Failed
	// Rejected dead-letters it, unless a configured redelivery policy gives it more tries.
	Rejected
	// Expired says that its time ran out while the consumer held it.
	Expired
)

func (c *Consumer) deliver(q *queue, id uint64, e entry, firstInGroup bool) {
	c.delivered++
	d := &Delivery{
		Sequence: c.delivered, Redeliveries: q.redeliveries(id, &e), FirstInGroup: firstInGroup,
		consumer: c, queue: q, id: id, entry: e,
	}
	c.unsettled.Set(d.Sequence, d)
	c.onDelivery(d)
}

// IsStored reports whether the message would outlive the consumer's connection, and the broker.
func (d *Delivery) IsStored() bool { return d.entry.is(stored) }

// Size is that of the message, or 0 once the consumer has closed and there is none to load.
func (d *Delivery) Size() int {
	if d.consumer.closed.Load() {
		return 0
	}
	return int(d.entry.size)
}

// Message returns the message, which must not be changed. It may read the disk, so call it when the
// message is about to be written, and never from a callback. After ErrWithdrawn, settle the delivery
// as Released and go on; any other error means that the broker has stopped.
func (d *Delivery) Message() (*message.Message, error) {
	b := d.consumer.session.broker
	if d.consumer.closed.Load() {
		return nil, ErrWithdrawn
	}
	// A broker that was frozen may have deliveries left that its successor has made since.
	if err := b.store.Check(); err != nil {
		return nil, err
	}
	return b.load(d.queue, d.id, &d.entry)
}

// Settle ends the delivery, and reports whether it was still the consumer's to end. cause may explain
// a failure. The change rides the journal's next batch; Session.Confirm waits for it.
func (d *Delivery) Settle(outcome Outcome, cause string) bool {
	b := d.consumer.session.broker
	b.mu.Lock()
	defer b.unlock()
	if !d.consumer.letGo(d) {
		return false
	}
	switch {
	case d.consumer.browsing:
	case outcome == Accepted:
		b.consume(d)
	case outcome == Released:
		b.giveBack(d, false)
	case outcome == Expired:
		b.expire(d.queue, d.id, d.entry)
	default:
		b.fail(d, outcome, cause)
	}
	if len(b.ops) > 0 {
		b.scheduleAckCommit()
	}
	return true
}

// letGo takes d out of the prefetch window, if it is there.
func (c *Consumer) letGo(d *Delivery) bool {
	_, held := c.unsettled.Delete(d.Sequence)
	if held {
		c.countExtension(d, -1)
	}
	if held && c.prefetch > 0 {
		c.session.broker.wakeFor(c)
	}
	return held
}

func (b *Broker) consume(d *Delivery) {
	d.queue.totals.Acknowledged++
	b.discard(d.queue, d.id, d.entry)
}

func (b *Broker) giveBack(d *Delivery, wasSeen bool) {
	e := d.entry
	if wasSeen {
		e.flags |= seen
	}
	if d.consumer.session.closed {
		e.countLostConnection()
	}
	b.enqueue(d.queue, d.id, e)
}
