package broker

import "time"

// Deliveries are not journalled. Instead a queue's record holds an id, dispatchedThrough, and recovery
// flags the entries up to it as redelivered. While the queue has consumers, that id is kept one window of
// entries ahead of dispatch, or is stillDispatching if fewer entries wait. No stored entry is delivered
// before a record that covers it is durable.
const (
	minDispatchWindow = 32
	maxDispatchWindow = 1 << 15
	// dispatchWindowDecay is the interval between updates above which the window is halved.
	dispatchWindowDecay = 100 * time.Millisecond
)

// dispatchLimit tracks one queue's dispatchedThrough.
type dispatchLimit struct {
	// written is the value in the latest record. durable is at most the value that a crash would leave.
	written, durable uint64
	writeCount       uint64
	// window is in entries. It grows when dispatch has to wait for a record, and so follows the delivery rate.
	window        int
	deliveryCount int // since updatedAt
	updatedAt     time.Time
}

func (l *dispatchLimit) isWritePending() bool { return l.durable != l.written }

// findDispatchLimit returns the id of the ready entry one window past afterID, or stillDispatching.
func (q *queue) findDispatchLimit(afterID uint64) uint64 {
	window := max(q.limit.window, minDispatchWindow)
	if q.ready.length <= window {
		return stillDispatching
	}
	var from cursor
	for priority := range from {
		from[priority] = afterID + 1
	}
	for {
		id, e := q.ready.first(&from, false)
		if e == nil {
			return stillDispatching
		}
		if window--; window == 0 {
			return id
		}
		from.pass(id, e)
	}
}

// recordDispatchLimit is called as a record with the value through is written. A lower value applies at
// once, and a higher one once it is durable.
func (b *Broker) recordDispatchLimit(q *queue, through uint64) {
	l := &q.limit
	l.written, l.durable = through, min(l.durable, through)
	l.writeCount++
	if writeCount := l.writeCount; l.isWritePending() {
		b.afterCommit(func() {
			if l.writeCount == writeCount {
				l.durable = through
			}
		})
	}
}

// updateDispatchLimit follows a round of dispatch. It moves the limit ahead before dispatch reaches it,
// and sets one when a backlog has formed.
func (b *Broker) updateDispatchLimit(q *queue) {
	l := &q.limit
	window := max(l.window, minDispatchWindow)
	switch {
	case !q.durable, len(q.takers) == 0, l.isWritePending():
		return
	case l.written != stillDispatching:
		if l.deliveryCount < window/2 {
			return
		}
	case q.ready.length <= 2*window || q.newest == q.lastDispatched || time.Since(l.updatedAt) < dispatchWindowDecay:
		return
	}
	if time.Since(l.updatedAt) > dispatchWindowDecay {
		l.window = window / 2
	}
	l.deliveryCount, l.updatedAt = 0, time.Now()
	if through := q.findDispatchLimit(q.lastDispatched); through != l.written {
		b.putQueueThrough(q, through)
	}
}

// raiseDispatchLimit holds q until a record that covers id is durable.
func (b *Broker) raiseDispatchLimit(q *queue, id uint64) {
	l := &q.limit
	l.window = min(4*max(l.window, minDispatchWindow), maxDispatchWindow)
	l.deliveryCount, l.updatedAt = 0, time.Now()
	b.putQueueThrough(q, q.findDispatchLimit(max(id, q.lastDispatched)))
	b.afterCommit(b.hold(q))
}
