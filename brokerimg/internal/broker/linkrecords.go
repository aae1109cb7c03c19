package broker

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// What links keep in the journal, in the manner of records.go. None has a body.
//
//	type     table       id                   meta after the type
//	link     looseTable                       peer name origin dialed filter durableDemands
//	conduit  looseTable  its entries' table   dispatchedThrough topic linkID
//	pin      its link's  the transfer number  queueID entryID seen target
//	receipt  its link's                       number
//
// A link's origin is the address that was dialed, or else the user who opened it.
const (
	linkRecord = iota + 5
	conduitRecord
	pinRecord
	receiptRecord
)

// Append appends the filter's encoding, which is the same in the journal and between brokers.
func (f LinkFilter) Append(out []byte) []byte {
	for _, list := range [...][]message.Destination{f.Included, f.Static, f.Excluded} {
		out = fields.AppendList(out, list, message.Destination.Append)
	}
	return out
}

// ReadLinkFilter reads what LinkFilter.Append wrote.
func ReadLinkFilter(r *fields.Reader) LinkFilter {
	list := func() []message.Destination { return fields.ReadList(r, message.ReadDestination) }
	return LinkFilter{Included: list(), Static: list(), Excluded: list()}
}

// Append appends the demand's encoding, which is the same in the journal and between brokers.
func (d Demand) Append(out []byte) []byte {
	out = fields.AppendText(fields.AppendTexts(d.Destination.Append(out), d.Path), d.Selector.String())
	return fields.AppendUints(out, uint64(d.Selector.Dialect()), fields.Bit(d.Durable), uint64(d.staticReach))
}

// ReadDemand reads what Demand.Append wrote.
func ReadDemand(r *fields.Reader) Demand {
	d := Demand{Destination: message.ReadDestination(r), Path: r.Texts()}
	filter, err := selector.Parse(r.Text(), selector.Dialect(r.Uint()))
	if err != nil {
		r.Fail()
	}
	d.Selector, d.Durable, d.staticReach = filter, r.Uint() != 0, int(r.Uint())
	return d
}

func (b *Broker) putLink(l *link) { b.put(looseKey(l.id), l.appendRecord, nil) }

func (l *link) appendRecord(out []byte) []byte {
	out = fields.AppendText(fields.AppendText(fields.AppendText(append(out, linkRecord), l.Peer), l.Name), cmp.Or(l.address, l.user))
	out = l.filter.Append(fields.AppendUints(out, fields.Bit(l.Dialed)))
	durable := slices.DeleteFunc(slices.Clone(l.demands), func(d Demand) bool { return !d.Durable })
	return fields.AppendList(out, durable, Demand.Append)
}

func (b *Broker) putPin(t *Transfer) {
	b.put(t.key(), func(out []byte) []byte {
		return fields.AppendText(fields.AppendUints(out, pinRecord, t.queue.id, t.id, fields.Bit(t.entry.is(seen))), t.target)
	}, nil)
}

func (b *Broker) putReceipt(l *link, id, number uint64) {
	b.put(journal.Key{Table: l.id, ID: id}, func(out []byte) []byte { return fields.AppendUints(out, receiptRecord, number) }, nil)
}

// recoveredLink is a link while the journal is read. Its maps are by record id.
type recoveredLink struct {
	*link
	inDoubt  map[uint64]recoveredPin
	received map[uint64]uint64
}

type recoveredPin struct {
	queueID, entryID uint64
	seen             bool
	target           string
}

func (r *Recovery) link(id uint64) *recoveredLink {
	l := r.links[id]
	if l == nil {
		l = &recoveredLink{newLink(id), map[uint64]recoveredPin{}, map[uint64]uint64{}}
		r.links[id] = l
	}
	return l
}

func (r *Recovery) putLinkRecord(key journal.Key, recordType uint64, meta *fields.Reader) {
	switch recordType {
	case linkRecord:
		l := r.link(key.ID)
		l.Peer, l.Name, l.address, l.Dialed = meta.Text(), meta.Text(), meta.Text(), meta.Uint() != 0
		if !l.Dialed {
			l.address, l.user = "", l.address
		}
		l.filter, l.demands = ReadLinkFilter(meta), fields.ReadList(meta, ReadDemand)
	case conduitRecord:
		q := r.queue(key.ID)
		q.seenThrough, q.destination = meta.Uint(), message.ReadDestination(meta)
		q.makeConduit(r.link(meta.Uint()).link)
	case pinRecord:
		r.link(key.Table).inDoubt[key.ID] = recoveredPin{meta.Uint(), meta.Uint(), meta.Uint() != 0, meta.Text()}
	case receiptRecord:
		r.link(key.Table).received[key.ID] = meta.Uint()
	}
}

func (r *Recovery) deleteLinkRecord(key journal.Key) {
	if key.Table == looseTable {
		delete(r.links, key.ID)
	} else if l := r.links[key.Table]; l != nil {
		delete(l.inDoubt, key.ID)
		delete(l.received, key.ID)
	}
}

// adoptLinks pins again what was in transfer, and forgets the links that have nothing to remember.
func (b *Broker) adoptLinks(r *Recovery) {
	for _, id := range slices.Sorted(maps.Keys(r.links)) {
		l := r.links[id]
		b.rateUser(l.link)
		for record, number := range l.received {
			l.receipts[number] = record
		}
		for number, pin := range l.inDoubt {
			t := &Transfer{Number: number, broker: b, link: l.link, queue: r.queues[pin.queueID], id: pin.entryID, target: pin.target}
			found := false
			if t.queue != nil {
				t.entry, found = t.queue.ready.remove(t.id)
			}
			if !found {
				b.erase(t.key()) // its queue was deleted
				continue
			}
			if pin.seen {
				t.entry.flags |= seen
			}
			l.addPin(t)
		}
		if l.pins.Len()+len(l.receipts)+len(l.conduits)+len(l.demands) == 0 {
			b.erase(looseKey(id))
		} else {
			b.links = append(b.links, l.link)
		}
	}
	b.relink()
}
