package broker

import (
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// queue holds messages until a consumer takes them. A topic has no state of its own: each of its
// subscriptions is a queue.
type queue struct {
	// Survive a restart, if the queue is durable.
	id           uint64
	durable      bool
	destination  message.Destination // for a subscription, the topics that feed it
	subscription *subscription       // nil for a queue that clients name
	conduitOf    *link               // set if the subscription is a link's
	ready        bands
	newest       uint64 // the highest id that has been ready
	// seenThrough is the highest id that a consumer may have had in an earlier term.
	seenThrough uint64

	backlog
	policy  *Policy
	deleted bool
	totals  QueueTotals

	takers   []*tap // by falling priority, then by age
	browsers []*tap
	turn     int // the index in takers to serve next
	groups   groups
	// lastDispatched is the highest id that a consumer has had in this term.
	lastDispatched uint64
	limit          dispatchLimit
	awake          bool
	// holds counts the reasons why dispatch has to wait; each ends by itself.
	holds int

	sweeper
	idle idleness
}

func (q *queue) isInMemory() bool {
	if q.durable && q.subscription != nil {
		return q.policy.DurableInMemory && q.policy.FlowControl
	}
	return q.policy.InMemory && q.policy.FlowControl
}

func (q *queue) isLiveSubscription() bool { return q.subscription != nil && !q.durable }

// insert makes an entry ready, also for consumers that have passed its place.
func (q *queue) insert(id uint64, e entry) {
	q.ready.add(id, e)
	q.noteExpiry(e.expires)
	if id > q.newest {
		q.newest = id
		return
	}
	for _, t := range q.takers {
		t.cursor[e.priority] = min(t.cursor[e.priority], id)
	}
}

// enqueue makes a new or returning entry available.
func (b *Broker) enqueue(q *queue, id uint64, e entry) {
	if q.deleted {
		b.discard(q, id, e)
		return
	}
	q.insert(id, e)
	b.wake(q)
	if e.expires != 0 {
		b.scheduleSweep(q)
	}
}

func (b *Broker) enqueueAfter(delay time.Duration, q *queue, id uint64, e entry) {
	b.after(delay, func() { b.enqueue(q, id, e) })
}

// hold stops dispatch from q until the returned function is called.
func (b *Broker) hold(q *queue) (release func()) {
	q.holds++
	return func() {
		q.holds--
		b.wake(q)
	}
}

// deleteQueue removes a queue and its messages. Those that are away, with a consumer or a timer, are
// discarded when they come back.
func (b *Broker) deleteQueue(q *queue) {
	// Once the queue's own record is gone, recovery finishes the job, so it need not be atomic.
	const groupSize = 1024
	q.deleted = true
	b.unregister(q)
	b.announceDemand()
	if l := q.conduitOf; l != nil && l.forwarder != nil {
		delete(l.forwarder.lanes, q)
	}
	if q.durable {
		b.erase(looseKey(q.id))
	}
	if q.sweepTimer != nil {
		q.sweepTimer.Stop()
	}
	for q.ready.length > 0 {
		b.dropOldest(q)
		if len(b.ops) >= groupSize {
			b.seal()
		}
	}
	b.hasFreed = true
}

func (b *Broker) dropOldest(q *queue) {
	id, _ := q.ready.first(&cursor{}, false)
	e, _ := q.ready.remove(id)
	b.discard(q, id, e)
}
