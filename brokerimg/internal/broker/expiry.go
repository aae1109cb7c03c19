package broker

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// sweeper finds a queue's expired messages without a consumer. It runs only when one is due, so a
// backlog that does not expire costs nothing.
type sweeper struct {
	nextExpiry int64 // no ready entry expires sooner; 0 if none expires
	lastSweep  int64
	sweepAt    int64 // when sweepTimer fires; 0 if it is not set
	sweepTimer *timer
	sweeping   bool
}

func (s *sweeper) noteExpiry(expires int64) {
	if expires != 0 && (s.nextExpiry == 0 || expires < s.nextExpiry) {
		s.nextExpiry = expires
	}
}

func (b *Broker) scheduleSweep(q *queue) {
	if q.nextExpiry == 0 || q.policy.ExpiryPeriod <= 0 || q.sweeping || q.deleted {
		return
	}
	at := max(q.nextExpiry, q.lastSweep+q.policy.ExpiryPeriod.Milliseconds())
	if q.sweepAt != 0 && q.sweepAt <= at {
		return
	}
	q.sweepAt = at
	delay := time.Until(time.UnixMilli(at))
	if q.sweepTimer != nil {
		q.sweepTimer.Reset(delay)
		return
	}
	q.sweepTimer = b.after(delay, func() {
		q.sweepAt = 0
		if !q.sweeping {
			q.sweeping, q.nextExpiry, q.lastSweep = true, 0, nowMillis()
			b.sweep(q, &cursor{})
		}
	})
}

// sweep expires what is due from the cursor on, in rounds, and notes the next expiry among the rest.
func (b *Broker) sweep(q *queue, from *cursor) {
	for r := b.newRound(q); !r.spent(); r.budget -= skipCost {
		id, e := q.ready.first(from, true)
		if e == nil {
			q.sweeping = false
			b.scheduleSweep(q)
			return
		}
		from.pass(id, e)
		if e.expiredAt(r.now) {
			r.expireReady(id, *e)
		} else {
			q.noteExpiry(e.expires)
		}
	}
	b.after(0, func() { b.sweep(q, from) })
}

func (r *round) expireReady(id uint64, e entry) {
	r.budget -= int(e.size)
	r.queue.ready.remove(id)
	r.expire(r.queue, id, e)
	r.seal() // a whole round in one atomic group could exceed a segment, and so enlarge the disk reserve
}

// expire ends an entry whose time is up. It returns false if the entry has to wait for a retry.
func (b *Broker) expire(q *queue, id uint64, e entry) bool {
	m := b.mustLoad(q, id, &e)
	if m == nil || !b.retire(q, id, e, m, expiredLetter, fmt.Sprint("Message Expired. Expiration:", m.Expiration)) {
		return false
	}
	q.totals.Expired++
	b.adviseAbout("Expired", m, message.Property{Name: "orignalMessageId", Value: message.String(m.ID)}) // ActiveMQ's spelling
	return true
}

// expiryRetryInterval is how often deferred expiries check for disk space.
const expiryRetryInterval = 100 * time.Millisecond

// deferredExpiries holds the expired entries whose dead letters found the disk full. They stay out of
// their queues, so that a retry reads one message and not the whole backlog.
type deferredExpiries struct {
	entries          []deferredExpiry
	isRetryScheduled bool
}

type deferredExpiry struct {
	queue *queue
	id    uint64
	entry entry
}

func (b *Broker) deferExpiry(q *queue, id uint64, e entry) {
	deferred := &b.deferredExpiries
	deferred.entries = append(deferred.entries, deferredExpiry{q, id, e})
	if !deferred.isRetryScheduled {
		deferred.isRetryScheduled = true
		b.after(expiryRetryInterval, b.retryExpiries)
	}
}

// retryExpiries stops at the first failure. That entry moves to the back, so a large message blocks no other.
func (b *Broker) retryExpiries() {
	deferred := &b.deferredExpiries
	for budget := workBudget; len(deferred.entries) > 0; {
		if budget <= 0 {
			b.after(0, b.retryExpiries)
			return
		}
		next := deferred.entries[0]
		deferred.entries = deferred.entries[1:]
		budget -= int(next.entry.size)
		if next.queue.deleted {
			b.discard(next.queue, next.id, next.entry)
		} else if !b.expire(next.queue, next.id, next.entry) {
			b.after(expiryRetryInterval, b.retryExpiries)
			return
		}
		b.seal()
	}
	*deferred = deferredExpiries{}
}
