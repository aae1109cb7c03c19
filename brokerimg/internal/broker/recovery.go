package broker

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler"
)

// Recovery builds queues from the journal. It is the journal.Observer of a standby, which keeps it up
// to date, so that Open has no work to do for each message. Records come in any order: compaction can
// move a queue's own record behind its entries.
type Recovery struct {
	queues    map[uint64]*queue
	contents  map[uint64]*content
	delayed   map[journal.Key]int64 // entries that wait for redelivery, and until when
	links     map[uint64]*recoveredLink
	jobs      *scheduler.Table
	producers map[uint64]*producer
	discard   bool
}

// NewRecovery returns an empty Recovery.
func NewRecovery() *Recovery {
	return &Recovery{
		queues:    map[uint64]*queue{},
		contents:  map[uint64]*content{},
		delayed:   map[journal.Key]int64{},
		links:     map[uint64]*recoveredLink{},
		jobs:      scheduler.NewTable(),
		producers: map[uint64]*producer{},
	}
}

// Reset forgets everything.
func (r *Recovery) Reset() { *r = *NewRecovery() }

// Discard makes Open delete all that was recovered.
func (r *Recovery) Discard() { r.discard = true }

// Put adds or replaces a record.
func (r *Recovery) Put(key journal.Key, meta []byte) error {
	reader := fields.NewReader(meta)
	switch recordType := reader.Uint(); recordType {
	case queueRecord, subscriptionRecord:
		return readQueue(&reader, recordType, r.queue(key.ID))
	case jobRecord, finishedRecord:
		return r.putJob(key.ID, recordType, &reader)
	case contentRecord:
		r.content(key.ID)
	case entryRecord:
		r.Delete(key)
		e, notBefore, contentID := readEntry(&reader)
		if contentID != 0 {
			e.content = r.content(contentID)
			e.content.holders++
			e.content.size, e.content.persistent = e.size, true
		}
		if notBefore != 0 {
			r.delayed[key] = notBefore
		}
		q := r.queue(key.Table)
		q.charge(e, 1)
		q.insert(key.ID, e)
	case linkRecord, conduitRecord, pinRecord, receiptRecord:
		r.putLinkRecord(key, recordType, &reader)
	case producerRecord:
		r.producers[key.ID] = readProducer(key.ID, &reader)
	default:
		return fmt.Errorf("record %d has type %d, which only a newer mqbroker can read", key.ID, recordType)
	}
	return reader.Err()
}

// Delete removes a record.
func (r *Recovery) Delete(key journal.Key) {
	r.deleteLinkRecord(key)
	if key.Table == looseTable {
		delete(r.contents, key.ID)
		r.jobs.Delete(key.ID)
		delete(r.producers, key.ID)
		if q := r.queues[key.ID]; q != nil {
			q.deleted = true
			r.forgetIfGone(q)
		}
		return
	}
	q := r.queues[key.Table]
	if q == nil {
		return
	}
	if e, found := q.ready.remove(key.ID); found {
		q.charge(e, -1)
		if e.content != nil {
			e.content.holders--
		}
		delete(r.delayed, key)
		r.forgetIfGone(q)
	}
}

func (r *Recovery) forgetIfGone(q *queue) {
	if q.deleted && q.count == 0 {
		delete(r.queues, q.id)
	}
}

func (r *Recovery) queue(id uint64) *queue {
	q := r.queues[id]
	if q == nil {
		q = &queue{id: id, durable: true}
		r.queues[id] = q
	}
	return q
}

func (r *Recovery) content(id uint64) *content {
	c := r.contents[id]
	if c == nil {
		c = &content{record: id}
		r.contents[id] = c
	}
	return c
}

// adopt takes over the recovered queues, and finishes the deletions that the last term left undone.
func (b *Broker) adopt(r *Recovery) {
	for id, c := range r.contents {
		if c.holders == 0 {
			b.erase(looseKey(id))
		} else {
			b.usage.store += int64(c.size)
		}
	}
	for _, q := range r.queues {
		q.policy = b.policyFor(q.destination)
		b.usage.add(q, q.backlog)
		if q.deleted || q.destination.IsZero() || r.discard {
			b.deleteQueue(q)
			continue
		}
		if q.seenThrough > b.lastID { // stillDispatching, or the id of a message that was never stored
			q.seenThrough = b.lastID
			b.putQueue(q)
		}
		b.register(q)
		b.scheduleSweep(q)
	}
	b.adoptLinks(r)
	b.adoptProducers(r)
	for key, notBefore := range r.delayed {
		q := r.queues[key.Table]
		if e, found := q.ready.remove(key.ID); found {
			b.enqueueAfter(time.Until(time.UnixMilli(notBefore)), q, key.ID, e)
		}
	}
	b.adoptJobs(r)
	r.Reset()
}
