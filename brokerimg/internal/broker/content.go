package broker

import (
	"errors"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// maxCacheBytes bounds the messages that are kept in memory for quick delivery. The rest are read
// back from the journal when their turn comes.
const maxCacheBytes = 128 << 20

// content is a message that is cached, or in a record of its own, or both. The entries of all the
// queues that the message went to share it.
type content struct {
	cached  *message.Message
	record  uint64
	holders int32
	size    uint32
	// persistent says that a stored entry depends on the record, which so counts against the store
	// limit and not the temporary one.
	persistent bool
	// deadLettered keeps a message that several subscribers fail from being dead-lettered by each.
	deadLettered bool
}

// placement is a message and the queues that it is for.
type placement struct {
	message *message.Message
	queues  []*queue
}

func (p placement) isStoredIn(q *queue) bool { return p.message.Persistent && q.durable }

func (p placement) isStored() bool {
	return slices.ContainsFunc(p.queues, p.isStoredIn)
}

// shouldCache reports whether the message is likely to be delivered soon and fits in the cache. No
// queue gets more than a share, so that one backlog does not slow the others.
func (b *Broker) shouldCache(p placement) bool {
	limit := min(maxCacheBytes, b.options.MemoryLimit/2)
	if b.usage.cached+int64(p.message.Size()) > limit {
		return false
	}
	for _, q := range p.queues {
		share := limit / 4
		if q.policy.MemoryLimit > 0 {
			share = min(share, q.policy.MemoryLimit)
		}
		if q.bytes >= share || (p.isStoredIn(q) && len(q.takers) == 0) {
			return false
		}
	}
	return true
}

// place writes a message to the journal if it has to be there, and adds it to its queues once that
// is committed. It counts against their limits at once.
func (b *Broker) place(p placement) {
	if len(p.queues) == 0 {
		return
	}
	shared := newEntry(p.message)
	shared.content = b.newContent(p, shared.size)
	for _, q := range p.queues {
		id, e := b.nextID(), shared
		if p.isStoredIn(q) {
			e.flags |= stored
			b.putEntry(q, id, e, 0, p.message)
		}
		b.usage.add(q, q.charge(e, 1))
		q.totals.Enqueued++
		b.afterCommit(func() { b.enqueue(q, id, e) })
	}
}

// newContent returns nil for a message that needs only its entry's own record.
func (b *Broker) newContent(p placement, size uint32) *content {
	cache, persistent := b.shouldCache(p), p.isStored()
	inEntry := persistent && len(p.queues) == 1
	if inEntry && !cache {
		return nil
	}
	c := &content{holders: int32(len(p.queues)), size: size, persistent: persistent}
	if cache {
		c.cached = p.message
	}
	if !inEntry && (persistent || !cache) {
		c.record = b.nextID()
		b.putContent(c.record, p.message)
	}
	b.usage.addContent(c, 1)
	return c
}

// discard is the end of an entry that is in neither its queue's bands nor a consumer's hands.
func (b *Broker) discard(q *queue, id uint64, e entry) {
	if e.is(stored) {
		b.erase(q.entryKey(id))
	}
	b.inspected.forget(id)
	b.usage.add(q, q.charge(e, -1))
	b.hasFreed = true
	c := e.content
	if c == nil {
		return
	}
	if c.holders--; c.holders == 0 {
		b.usage.addContent(c, -1)
		if c.record != 0 {
			b.erase(looseKey(c.record))
		}
	}
}

// load returns an entry's message as q holds it. It reads only what never changes, so it needs no
// lock. The error is ErrWithdrawn if the entry has been discarded; any other has stopped the broker.
func (b *Broker) load(q *queue, id uint64, e *entry) (*message.Message, error) {
	m, err := b.read(id, e.content)
	switch {
	case errors.Is(err, journal.ErrNotFound):
		return nil, ErrWithdrawn
	case err != nil:
		b.end(err)
		return nil, err
	case q.subscription == nil && m.Destination != q.destination:
		// A virtual topic's queues share the topic's message.
		addressed := *m
		addressed.Destination, addressed.OriginalDestination = q.destination, m.Destination
		return &addressed, nil
	}
	return m, nil
}

func (b *Broker) read(id uint64, c *content) (*message.Message, error) {
	if c != nil {
		if c.cached != nil {
			return c.cached, nil
		}
		id = c.record
	}
	data, err := b.store.Read(id)
	if err != nil {
		return nil, err
	}
	return message.Decode(data)
}

// mustLoad is load for an entry that is known to be live. If it returns nil, the broker has stopped.
func (b *Broker) mustLoad(q *queue, id uint64, e *entry) *message.Message {
	m, err := b.load(q, id, e)
	if errors.Is(err, ErrWithdrawn) {
		b.end(errors.New("the journal has no record of a message in " + q.destination.String()))
	}
	return m
}
