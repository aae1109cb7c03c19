package main

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

type message struct {
	Destination string
	Headers     map[string]string
	Body        []byte

	id         uint64
	delivered  bool
	duplicated bool
}

func compareIDs(a, b *message) int { return cmp.Compare(a.id, b.id) }

type subscription struct {
	connection *connection
	id         string
	queue      *queue
	autoAck    bool
	prefetch   int
	unacked    map[uint64]*message
}

type queue struct {
	ready         []*message
	subscriptions []*subscription
	// withheld are the messages that a defect delays, for at most defectDelay.
	withheld []*message
	// enqueueCount starts at 0 in each process.
	enqueueCount int
	// requeued means that a consumer has left with unacknowledged messages.
	requeued bool
}

// A broker holds the queues. Its methods require mu, which also guards every subscription.
type broker struct {
	mu        sync.Mutex
	defect    defect
	restarted bool
	journal   journal
	lastID    uint64
	queues    map[string]*queue
}

// openBroker rebuilds the queues from the journal at path.
func openBroker(path string, selected defect, restarted bool) (*broker, error) {
	j, records, err := openJournal(path)
	if err != nil {
		return nil, err
	}
	b := &broker{defect: selected, restarted: restarted, journal: j, queues: map[string]*queue{}}
	stored := map[uint64]*message{}
	for _, r := range records {
		switch r.Operation {
		case enqueueOperation:
			r.Message.id, b.lastID = r.ID, r.ID
			stored[r.ID] = r.Message
		case deliverOperation:
			stored[r.ID].delivered = true
		case removeOperation:
			delete(stored, r.ID)
		}
	}
	for _, m := range slices.SortedFunc(maps.Values(stored), compareIDs) {
		q := b.getQueue(m.Destination)
		switch {
		case m.delivered && (selected == reorderedRedelivery || selected == slowRedelivery):
			q.withheld = append(q.withheld, m)
		case m.delivered && selected == lostRedelivery:
			j.appendRecord(record{Operation: removeOperation, ID: m.id})
		default:
			q.ready = append(q.ready, m)
		}
	}
	go b.releasePeriodically()
	return b, nil
}

// releasePeriodically acquires mu itself. It keeps a defect that delays messages from losing them.
func (b *broker) releasePeriodically() {
	for range time.Tick(defectDelay) {
		b.mu.Lock()
		for _, q := range b.queues {
			b.releaseWithheld(q)
		}
		b.mu.Unlock()
	}
}

func (b *broker) getQueue(destination string) *queue {
	if b.queues[destination] == nil {
		b.queues[destination] = new(queue)
	}
	return b.queues[destination]
}

// triggersDefect reports whether the periodic defect d is selected and applies to m.
func (b *broker) triggersDefect(d defect, m *message) bool {
	return b.defect == d && m.id%defectPeriod == 0
}

func (b *broker) enqueueMessage(m *message) {
	b.lastID++
	m.id = b.lastID
	if b.triggersDefect(changedHeader, m) {
		m.Headers[changedHeaderName] += "-changed"
	}
	b.journal.appendRecord(record{enqueueOperation, m.id, m})
	q := b.getQueue(m.Destination)
	if b.defect == reversedAfterReconnect && q.requeued {
		q.withheld = slices.Insert(q.withheld, 0, m)
	} else {
		q.ready = append(q.ready, m)
	}
	q.enqueueCount++
	if b.defect != slowRedelivery && q.enqueueCount%reorderDistance == 0 {
		b.releaseWithheld(q)
	}
	b.dispatchMessages(q)
}

func (b *broker) releaseWithheld(q *queue) {
	q.ready, q.withheld = append(q.ready, q.withheld...), nil
	b.dispatchMessages(q)
}

// dispatchMessages serves the subscriptions in turn, up to their prefetch limits.
func (b *broker) dispatchMessages(q *queue) {
	if b.restarted && b.defect == noDispatchAfterRestart {
		return
	}
	for len(q.ready) > 0 {
		index := slices.IndexFunc(q.subscriptions, func(s *subscription) bool { return len(s.unacked) < s.prefetch })
		if index < 0 {
			return
		}
		s, m := q.subscriptions[index], q.ready[0]
		q.subscriptions, q.ready = append(slices.Delete(q.subscriptions, index, index+1), s), q.ready[1:]
		if s.autoAck {
			b.journal.appendRecord(record{Operation: removeOperation, ID: m.id})
		} else {
			b.journal.appendRecord(record{Operation: deliverOperation, ID: m.id})
			s.unacked[m.id] = m
		}
		s.connection.sendFrame(newMessageFrame(s, m))
		m.delivered = true
	}
}

func (b *broker) acknowledgeMessage(s *subscription, m *message) {
	delete(s.unacked, m.id)
	if b.triggersDefect(duplicateDelivery, m) && !m.duplicated {
		m.duplicated = true
		s.queue.ready = append(s.queue.ready, m)
	} else {
		b.journal.appendRecord(record{Operation: removeOperation, ID: m.id})
	}
	b.dispatchMessages(s.queue)
}

// removeSubscription returns its unacknowledged messages to the head of the queue, in order.
func (b *broker) removeSubscription(s *subscription) {
	q := s.queue
	q.subscriptions = slices.DeleteFunc(q.subscriptions, func(other *subscription) bool { return other == s })
	q.requeued = q.requeued || len(s.unacked) > 0
	q.ready = append(slices.SortedFunc(maps.Values(s.unacked), compareIDs), q.ready...)
	b.dispatchMessages(q)
}
