package broker

import (
	"fmt"
	"math"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// What the broker keeps in the journal. A record's meta starts with its type, which is also its
// version: a changed layout gets a new type, and an unknown type stops the start.
//
//	type          table         meta after the type                                   body
//	queue         looseTable    dispatchedThrough destination
//	subscription  looseTable    dispatchedThrough topic clientID name
//	                            selector dialect noLocal
//	content       looseTable                                                          message
//	entry         its queue's   flags priority failures size group expires notBefore  message, unless
//	              record id     contentID                                             contentID is set
//
// A message for one queue is one entry record. A message for several is stored once, as content that
// their entries refer to. Content that no entry refers to does not outlive the term, which is how
// non-persistent messages overflow to disk.
const (
	queueRecord = iota + 1
	subscriptionRecord
	contentRecord
	entryRecord
)

// looseTable holds the records that belong to no queue.
const looseTable = 0

// stillDispatching is stored as dispatchedThrough while a queue has consumers and no backlog. One record
// then stands for every delivery: after a crash, all that the queue held may have been seen.
const stillDispatching = math.MaxUint64

func looseKey(id uint64) journal.Key { return journal.Key{Table: looseTable, ID: id} }

func (q *queue) entryKey(id uint64) journal.Key { return journal.Key{Table: q.id, ID: id} }

// putQueue writes a durable queue's own record.
func (b *Broker) putQueue(q *queue) {
	through := q.lastDispatched
	if len(q.takers) > 0 {
		through = q.findDispatchLimit(through)
	}
	b.putQueueThrough(q, through)
}

// putQueueThrough is putQueue with a given dispatchedThrough, which is at least q.lastDispatched.
func (b *Broker) putQueueThrough(q *queue, through uint64) {
	if !q.durable || q.deleted {
		return
	}
	if len(q.takers) > 0 {
		b.recordDispatchLimit(q, through)
	} else {
		b.recordDispatchLimit(q, 0)
	}
	through = max(through, q.seenThrough)
	b.put(looseKey(q.id), func(out []byte) []byte {
		s := q.subscription
		switch {
		case s == nil:
			return q.destination.Append(fields.AppendUints(out, queueRecord, through))
		case q.conduitOf != nil:
			return fields.AppendUints(q.destination.Append(fields.AppendUints(out, conduitRecord, through)), q.conduitOf.id)
		}
		out = q.destination.Append(fields.AppendUints(out, subscriptionRecord, through))
		for _, text := range [...]string{s.clientID, s.name, s.selector.String()} {
			out = fields.AppendText(out, text)
		}
		return fields.AppendUints(out, uint64(s.selector.Dialect()), fields.Bit(s.noLocal))
	}, nil)
}

func readQueue(r *fields.Reader, recordType uint64, q *queue) error {
	q.seenThrough, q.destination = r.Uint(), message.ReadDestination(r)
	if recordType == queueRecord {
		return r.Err()
	}
	s := &subscription{clientID: r.Text(), name: r.Text()}
	text, dialect := r.Text(), selector.Dialect(r.Uint())
	s.noLocal = r.Uint() != 0
	var err error
	if s.selector, err = selector.Parse(text, dialect); err != nil {
		return fmt.Errorf("durable subscription %s: %w", s.durableName, err)
	}
	q.subscription = s
	return r.Err()
}

func (b *Broker) putContent(id uint64, m *message.Message) {
	b.put(looseKey(id), func(out []byte) []byte { return append(out, contentRecord) }, m)
}

// putEntry writes an entry's record. m is needed only if the entry has no content record.
func (b *Broker) putEntry(q *queue, id uint64, e entry, notBefore int64, m *message.Message) {
	contentID := e.contentID()
	if contentID != 0 {
		m = nil
	}
	b.put(q.entryKey(id), func(out []byte) []byte {
		out = append(out, entryRecord, byte(e.flags), e.priority)
		return fields.AppendUints(out, uint64(e.failures), uint64(e.size), uint64(e.group), uint64(e.expires), uint64(notBefore), contentID)
	}, m)
}

func readEntry(r *fields.Reader) (e entry, notBefore int64, contentID uint64) {
	e = entry{
		flags:    entryFlags(r.Uint()),
		priority: uint8(r.UpTo(message.MaxPriority)),
		failures: uint16(r.Uint()),
		size:     uint32(r.Uint()),
		group:    uint32(r.Uint()),
		expires:  int64(r.Uint()),
	}
	return e, int64(r.Uint()), r.Uint()
}
