package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// maxIdleConduits is how many topics a link keeps a queue for when it has nothing in it.
const maxIdleConduits = 1000

// Transfer is a message that is pinned to a link until the peer answers for it.
type Transfer struct {
	Number uint64

	broker *Broker
	link   *link
	queue  *queue
	id     uint64
	entry  entry
	// target is the broker that a queue's message is for. A conduit's messages name their own.
	target string
}

func (t *Transfer) key() journal.Key { return journal.Key{Table: t.link.id, ID: t.Number} }

// Message returns the message to send. Like Delivery.Message, it is not for callbacks. After
// ErrWithdrawn, skip the transfer: a newer connection has completed it.
func (t *Transfer) Message() (*message.Message, error) {
	if err := t.broker.store.Check(); err != nil {
		return nil, err
	}
	held, err := t.broker.load(t.queue, t.id, &t.entry)
	if err != nil {
		return nil, err
	}
	var journey message.Forwarding
	if held.Forwarding != nil {
		journey = *held.Forwarding
	}
	if t.target != "" {
		journey.Onward = []string{t.target}
		journey.Seen = t.entry.is(seen)
	}
	if self := t.broker.StoreID(); !slices.Contains(journey.Crossed, self) {
		journey.Crossed = append(slices.Clip(journey.Crossed), self)
	}
	m := *held
	m.Forwarding = &journey
	return &m, nil
}

// pin takes a delivery out of every consumer's reach, and has it sent once that is durable.
func (f *Forwarder) pin(d *Delivery, target string) {
	b := f.session.broker
	t := &Transfer{Number: b.nextID(), broker: b, link: f.link, queue: d.queue, id: d.id, entry: d.entry, target: target}
	if d.Redeliveries > 0 {
		t.entry.flags |= seen
	}
	f.link.addPin(t)
	if t.entry.is(stored) {
		b.putPin(t)
	}
	b.afterCommit(func() { f.options.Transfer(t) })
}

func (l *link) addPin(t *Transfer) {
	l.pins.Set(t.Number, t)
	l.countPin(t, 1)
}

func (b *Broker) unpin(t *Transfer) {
	t.link.pins.Delete(t.Number)
	t.link.countPin(t, -1)
	if t.entry.is(stored) {
		b.erase(t.key())
	}
}

func (l *link) countPin(t *Transfer, sign int64) {
	pinned := l.pinned[t.queue]
	pinned.charge(t.entry, sign)
	if l.pinned[t.queue] = pinned; pinned.count == 0 {
		delete(l.pinned, t.queue)
	}
	if f := l.forwarder; f != nil && f.lanes[t.queue] != nil {
		f.lanes[t.queue].setWindow()
	}
}

// Answered ends a transfer: the peer has the message safely or, if refusal is not nil, never will.
func (f *Forwarder) Answered(number uint64, refusal error) {
	b := f.session.broker
	b.mu.Lock()
	defer b.unlock()
	pinned := f.link.pins.Get(number)
	if f.link.forwarder != f || pinned == nil {
		return
	}
	t := *pinned
	q := t.queue
	b.unpin(t)
	if refusal != nil && CodeOf(refusal) != NotFound { // a reply to a requester that has left is dropped
		f.retryLater(t, refusal)
		return
	}
	q.totals.Forwarded++
	b.discard(q, t.id, t.entry)
	if q.conduitOf != nil && q.count == 0 && !q.deleted && len(f.link.conduits) > maxIdleConduits {
		b.deleteQueue(q)
	}
	b.afterCommit(func() { f.options.Forget(number) })
}

func (f *Forwarder) retryLater(t *Transfer, refusal error) {
	b := f.session.broker
	if !f.warned {
		f.warned = true
		b.log.Warn("the linked broker refuses messages; they stay here and are offered again",
			"link", f.link.Name, "destination", t.queue.destination.String(), "error", refusal)
	}
	b.enqueue(t.queue, t.id, t.entry)
	if l := f.lanes[t.queue]; l != nil {
		l.rest()
	}
}
