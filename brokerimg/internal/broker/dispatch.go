package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// workBudget bounds, in message bytes, what one queue does in one turn at the mutex. A selector over a
// deep backlog reads it all from disk, and must not hold up other clients meanwhile.
const workBudget = 4 << 20

// The charges for looking at an entry, and for running a selector on a message that is in memory.
const (
	skipCost    = 64
	inspectCost = 256
)

// tap is one consumer's attachment to one queue.
type tap struct {
	consumer *Consumer
	queue    *queue
	// cursor keeps the consumer from looking twice at an entry that it does not want.
	cursor cursor
	burden burden
}

// round is one turn of work on one queue.
type round struct {
	*Broker
	queue  *queue
	now    int64
	budget int
}

func (b *Broker) newRound(q *queue) round { return round{b, q, nowMillis(), workBudget} }

func (r *round) spent() bool { return r.budget <= 0 || r.stopped() }

// dispatch hands q's ready messages to the consumers that have room.
func (b *Broker) dispatch(q *queue) {
	if q.holds > 0 || q.ready.length == 0 {
		return
	}
	r := b.newRound(q)
	for _, t := range q.browsers {
		for r.serve(t) {
			// A browser takes nothing from the others, so it need not take turns.
		}
	}
	takers := q.takers
	if i := slices.IndexFunc(takers, func(t *tap) bool { return t.consumer.exclusive }); i >= 0 {
		takers = takers[i : i+1]
	}
	for len(takers) > 0 {
		equals := 1
		for equals < len(takers) && takers[equals].consumer.priority == takers[0].consumer.priority {
			equals++
		}
		r.serveInTurn(takers[:equals])
		takers = takers[equals:]
	}
	b.updateDispatchLimit(q)
	if r.spent() {
		b.after(0, b.hold(q))
		return
	}
	for limit := q.policy.PendingLimit; q.isLiveSubscription() && limit >= 0 && q.ready.length > limit; {
		b.dropOldest(q)
	}
}

// serveInTurn goes round the taps until none takes anything.
func (r *round) serveInTurn(taps []*tap) {
	q := r.queue
	for i, idle := q.turn, 0; idle < len(taps) && q.ready.length > 0; i++ {
		idle++
		if r.serve(taps[i%len(taps)]) {
			idle, q.turn = 0, i%len(taps)+1
		}
	}
}

// serve delivers the next message that t wants, and reports whether there was one.
func (r *round) serve(t *tap) bool {
	q, c := r.queue, t.consumer
	for c.hasRoom() && !r.spent() && q.holds == 0 {
		id, next := q.ready.first(&t.cursor, q.policy.Prioritized)
		if next == nil {
			break
		}
		e := *next
		switch {
		case e.expiredAt(r.now):
			r.expireReady(id, e)
		case !r.wants(t, id, &e):
			t.cursor.pass(id, &e)
		case c.browsing:
			t.cursor.pass(id, &e)
			r.budget -= skipCost
			c.deliver(q, id, e, false)
			return true
		case id > q.limit.durable && e.is(stored) && c.lane == nil: // a link's pin is its own record
			r.raiseDispatchLimit(q, id)
		default:
			q.ready.remove(id)
			q.limit.deliveryCount++
			q.lastDispatched = max(q.lastDispatched, id)
			r.budget -= skipCost
			c.deliver(q, id, e, q.assignGroup(c, id, &e))
			return true
		}
	}
	return false
}

func (r *round) wants(t *tap, id uint64, e *entry) bool {
	q, c := r.queue, t.consumer
	if !c.browsing && q.groups.belongsToOther(e, c) {
		r.budget -= skipCost
		return false
	}
	if l := c.lane; l != nil {
		r.budget -= skipCost
		var takes bool
		l.chosen, takes = l.targetFor(e, func() *message.Message { return r.inspect(id, e) })
		return takes
	}
	if c.selector == nil {
		return true
	}
	m := r.inspect(id, e)
	return m != nil && c.selector.Matches(m, q.redeliveries(id, e))
}

// redeliveries does not count the broker's crashes, so that they never use up a message's tries. Those
// raise it to 1 at most, because AMQP has no other way to say "redelivered".
func (q *queue) redeliveries(id uint64, e *entry) int {
	if e.attemptCount() == 0 && (e.is(seen) || id <= q.seenThrough) {
		return 1
	}
	return e.attemptCount()
}
