package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const (
	// SalvagedQueue takes the messages that can be read in a damaged batch. In their own queues they could
	// be half of a transaction.
	SalvagedQueue = "mqbroker.salvaged"
	// salvagedFromProperty says where such a message was.
	salvagedFromProperty = "salvagedFrom"
	// idMargin steps over the ids of lost records, which linked brokers may remember as transfer numbers.
	idMargin = 1 << 32
)

// Repair is what makes the sound records of a damaged store fit to serve. Where it has the choice, it
// has a message delivered again rather than not at all.
type Repair struct {
	Ops    []journal.Op
	LastID uint64
	// Changes says, for people, what the ops do and what could not be kept.
	Changes []string
}

// repairer writes through a Broker that has no store, and so only collects ops.
type repairer struct {
	*Recovery
	survey  *journal.Survey
	out     Broker
	changes []string
	// strayBodies are the readable content records of damaged batches.
	strayBodies map[uint64]journal.Op
	setAsideIn  *queue
}

// Repair needs r to have been the survey's observer, and brings it up to date with the ops.
func (r *Recovery) Repair(survey *journal.Survey) (Repair, error) {
	if len(survey.Damage) == 0 {
		return Repair{LastID: survey.LastID()}, nil
	}
	p := &repairer{Recovery: r, survey: survey, strayBodies: map[uint64]journal.Op{}}
	p.out.lastID = survey.LastID() + idMargin
	if slices.ContainsFunc(survey.Damage, func(d journal.Damage) bool { return len(d.Gaps) > 0 }) {
		messages := p.sortStrays()
		p.dropEntriesWithoutContent()
		p.dropLostLinks()
		if err := p.nameQueues(); err != nil {
			return Repair{}, err
		}
		p.setAside(messages)
		p.forgetWhatWasDelivered()
	}
	for _, op := range p.out.ops {
		if op.Delete {
			r.Delete(op.Key)
		} else if err := r.Put(op.Key, op.Meta); err != nil {
			return Repair{}, err
		}
	}
	return Repair{p.out.ops, p.out.lastID, p.changes}, nil
}

func (p *repairer) say(format string, args ...any) {
	p.changes = append(p.changes, fmt.Sprintf(format, args...))
}

// sortStrays keeps the definitions, which are no part of any transaction, and returns the messages and
// jobs. The other types would only stop a message from being sent again.
func (p *repairer) sortStrays() (messages []journal.Op) {
	dropped := 0
	for _, op := range p.survey.Strays() {
		switch meta := fields.NewReader(op.Meta); meta.Uint() {
		case queueRecord, subscriptionRecord, conduitRecord, linkRecord:
			if NewRecovery().Put(op.Key, op.Meta) != nil || p.Put(op.Key, op.Meta) != nil {
				dropped++
				continue
			}
			p.out.ops = append(p.out.ops, op)
		case contentRecord:
			p.strayBodies[op.Key.ID] = op
		case entryRecord, jobRecord:
			messages = append(messages, op)
		default:
			dropped++
		}
	}
	if dropped > 0 {
		p.say("dropped: %d notes of transfers, repeats and finished jobs that were in damaged batches", dropped)
	}
	return messages
}

func (p *repairer) dropEntriesWithoutContent() {
	for _, q := range p.queuesByAge() {
		var lost []journal.Key
		var from cursor
		for id, e := q.ready.first(&from, false); e != nil && !q.deleted; id, e = q.ready.first(&from, false) {
			from.pass(id, e)
			if content := e.contentID(); content != 0 && !p.survey.Has(content) && p.strayBodies[content].Body == nil {
				lost = append(lost, q.entryKey(id))
			}
		}
		for _, key := range lost {
			p.say("dropped: %s, record %d, whose body is lost or was deleted when its last copy was consumed", p.Describe(key), key.ID)
			p.drop(key)
		}
	}
}

func (p *repairer) drop(key journal.Key) {
	p.out.erase(key)
	p.Delete(key)
}

// dropLostLinks forgets the links whose own record is lost, and those that have come back beside a successor.
func (p *repairer) dropLostLinks() {
	known := map[LinkID]bool{}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(p.links))) {
		l := p.links[id]
		if l.Peer != "" && !known[l.LinkID] {
			known[l.LinkID] = true
			continue
		}
		p.say("dropped: a link, record %d; its %d messages in transfer return to their queues", id, len(l.inDoubt))
		for _, record := range slices.Concat(slices.Sorted(maps.Keys(l.inDoubt)), slices.Sorted(maps.Keys(l.received))) {
			p.drop(journal.Key{Table: id, ID: record})
		}
		p.drop(looseKey(id))
	}
}

// queueName is what no two queues may share.
type queueName struct {
	destination message.Destination
	durable     durableName
	link        *link
}

func (q *queue) name() queueName {
	if q.subscription != nil && q.conduitOf == nil {
		return queueName{durable: q.subscription.durableName}
	}
	return queueName{destination: q.destination, link: q.conduitOf}
}

// nameQueues leaves every queue that has messages within reach of a consumer. A queue's record may be lost,
// or its link's. So may its deletion, and then the newer queue of that name is the real one.
func (p *repairer) nameQueues() error {
	taken := map[queueName]bool{}
	for _, q := range slices.Backward(p.definedQueues()) {
		if l := q.conduitOf; taken[q.name()] || l != nil && p.links[l.id] == nil {
			p.rename(q, message.NewQueue(fmt.Sprint(SalvagedQueue, ".", q.id)), "of "+q.stats().Name()+", which was deleted or has lost its link")
		}
		taken[q.name()] = true
	}
	for _, q := range p.queuesByAge() {
		if q.deleted || !q.destination.IsZero() || q.count == 0 {
			continue
		}
		id, e := q.ready.first(&cursor{}, false)
		first, err := p.message(cmp.Or(e.contentID(), id))
		if err != nil {
			return err
		}
		// A topic's message does not say whose copy it is.
		name := first.Destination
		if name.Kind != message.Queue || taken[queueName{destination: name}] {
			name = message.NewQueue(fmt.Sprint(SalvagedQueue, ".", q.id))
		}
		p.rename(q, name, fmt.Sprintf("sent to %s, whose queue or subscription has lost its definition", first.Destination))
		taken[q.name()] = true
	}
	return nil
}

func (p *repairer) rename(q *queue, name message.Destination, whose string) {
	if q.count == 0 {
		p.drop(looseKey(q.id))
		return
	}
	p.say("kept in %s: %d messages %s", name, q.count, whose)
	q.destination, q.subscription, q.conduitOf = name, nil, nil
	for _, l := range p.links {
		for number, pin := range l.inDoubt {
			if pin.queueID == q.id {
				p.drop(journal.Key{Table: l.id, ID: number})
			}
		}
	}
}

func (p *repairer) message(record uint64) (*message.Message, error) {
	if op, found := p.strayBodies[record]; found {
		return message.Decode(op.Body)
	}
	body, err := p.survey.Read(record)
	if err != nil {
		return nil, err
	}
	return message.Decode(body)
}

// setAside puts the messages and jobs of damaged batches into SalvagedQueue.
func (p *repairer) setAside(strays []journal.Op) {
	used := map[uint64]bool{}
	for _, op := range strays {
		what, meta := "a scheduled job", fields.NewReader(op.Meta)
		m, err := message.Decode(op.Body)
		if meta.Uint() == entryRecord {
			what = p.Describe(op.Key)
			if _, _, content := readEntry(&meta); content != 0 {
				m, err = p.message(content)
				used[content] = true
			}
		}
		if err != nil {
			p.say("dropped: %s, record %d, whose body is lost", what, op.Key.ID)
			continue
		}
		p.setMessageAside(m, what)
	}
	for _, id := range slices.Sorted(maps.Keys(p.strayBodies)) {
		op := p.strayBodies[id]
		if c := p.contents[id]; c != nil && c.holders > 0 {
			p.out.ops = append(p.out.ops, op)
		} else if m, err := message.Decode(op.Body); err == nil && m.Persistent && !used[id] {
			p.setMessageAside(m, "a message for several queues")
		}
	}
}

func (p *repairer) setMessageAside(m *message.Message, what string) {
	name := message.NewQueue(SalvagedQueue)
	if p.setAsideIn == nil {
		queues := p.definedQueues()
		if i := slices.IndexFunc(queues, func(q *queue) bool { return q.name() == queueName{destination: name} }); i >= 0 {
			p.setAsideIn = queues[i]
		} else {
			p.setAsideIn = p.queue(p.out.nextID())
			p.setAsideIn.destination = name
		}
	}
	p.say("set aside in %s: %s, %s", name, m.ID, what)
	m = m.Clone()
	m.Destination, m.OriginalDestination, m.Persistent, m.Expiration = name, m.Destination, true, 0
	m.SetProperty(salvagedFromProperty, message.String(what))
	e := newEntry(m)
	e.flags |= stored
	p.out.putEntry(p.setAsideIn, p.out.nextID(), e, 0, m)
}

// forgetWhatWasDelivered allows for the loss of any acknowledgement, and of any send that a client will repeat.
func (p *repairer) forgetWhatWasDelivered() {
	for _, q := range p.definedQueues() {
		q.seenThrough = stillDispatching
		p.out.putQueue(q)
	}
	p.say("flagged as redelivered: every message, since its acknowledgement may be lost")
	if len(p.producers) > 0 {
		p.say("dropped: the resend filter of %d producers, so that a repeat of a lost send is stored", len(p.producers))
	}
	for _, record := range slices.Sorted(maps.Keys(p.producers)) {
		p.drop(looseKey(record))
	}
}
