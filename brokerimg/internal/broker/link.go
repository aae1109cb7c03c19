package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
)

// Links move messages between brokers, exactly once across any crash:
//
//  1. The source journals a pin, which gives the message a transfer number and keeps it from every
//     other consumer. Only then does it send, and it sends again on each new connection.
//  2. The target journals the message and a receipt for the number as one group, and then answers. A
//     number that has a receipt is answered and not stored.
//  3. The source deletes the message and the pin. Once that is durable it tells the target to forget
//     the receipt.
//
// Numbers belong to a store and a link, not to a message, since a message may rightly come back.

// MaxLinks bounds the links that a broker remembers.
const MaxLinks = 1000

// LinkID identifies a link at one of its ends, across restarts and failovers of both.
type LinkID struct {
	Peer   string // the other end's store id
	Name   string // of the network connector
	Dialed bool   // the connector is in this broker's configuration
}

// LinkFilter says which destinations a link carries.
type LinkFilter struct {
	// Included, if not empty, limits what is forwarded on demand.
	Included []message.Destination
	// Static is forwarded whether or not there is demand.
	Static   []message.Destination
	Excluded []message.Destination
}

func (f *LinkFilter) carries(d message.Destination) bool {
	covers := func(patterns []message.Destination) bool {
		return slices.ContainsFunc(patterns, func(pattern message.Destination) bool { return pattern.Matches(d) })
	}
	switch {
	case isAdvisory(d) || covers(f.Excluded):
		return false
	case d.Kind.IsTemporary():
		return true // or a request could cross and its reply could not
	}
	return len(f.Included) == 0 || covers(f.Included) || covers(f.Static)
}

// link is what a broker remembers of a link, whether or not it is connected.
type link struct {
	// Survive a restart.
	id uint64
	LinkID
	address string // that was dialed
	user    string // who opened it, if it was accepted and logins are checked
	filter  LinkFilter
	// demands are the peer's. Those for durable subscriptions stay while the link is down.
	demands []Demand
	pins    ordered.Map[*Transfer] // by number
	// pinned measures the pins of each queue, whichever connection made them.
	pinned   map[*queue]backlog
	receipts map[uint64]uint64 // transfer number to record id, which is 0 for a message that is not stored
	// conduits hold a topic's messages for the peer: one queue for each topic, so that a full one
	// holds up no other.
	conduits map[message.Destination]*queue

	forwarder *Forwarder
	receiver  *Receiver
	// limited says that its user may not hear of every consumer.
	limited bool
	// newest is the latest connection that the peer has forwarded over.
	newest Generation
}

func (l *link) carries(d message.Destination) bool {
	return l.filter.carries(d) && (l.forwarder == nil || l.forwarder.session.mayRead(d))
}

func newLink(id uint64) *link {
	return &link{id: id, pinned: map[*queue]backlog{}, receipts: map[uint64]uint64{}, conduits: map[message.Destination]*queue{}}
}

// StoreID identifies this broker, and the others of its group, to linked brokers.
func (b *Broker) StoreID() string { return b.store.StoreID() }

func (s *Session) linkNamed(id LinkID) (*link, error) {
	b := s.broker
	if i := slices.IndexFunc(b.links, func(l *link) bool { return l.LinkID == id }); i >= 0 {
		return b.links[i], s.own(b.links[i])
	}
	if len(b.links) >= MaxLinks {
		return nil, refuse(NoRoom, "the broker has its limit of %d links", MaxLinks)
	}
	l := newLink(b.nextID())
	l.LinkID = id
	b.links = append(b.links, l)
	b.putLink(l)
	return l, s.own(l)
}

// KeepLinks abandons the links of network connectors that are no longer configured.
func (b *Broker) KeepLinks(names []string) {
	b.mu.Lock()
	defer b.unlock()
	for _, l := range b.links {
		if l.Dialed && !slices.Contains(names, l.Name) {
			b.abandon(l, "its network connector is no longer configured")
		}
	}
}

// abandon gives up on a peer that will never answer. A pinned message may then exist twice, which is
// better than nowhere.
func (b *Broker) abandon(l *link, reason string) {
	if l.forwarder != nil {
		l.forwarder.displace()
	}
	if l.pins.Len() == 0 && len(l.demands) == 0 {
		return
	}
	b.log.Warn("link abandoned; messages in transfer return to their queues, and may also have reached the peer",
		"link", l.Name, "reason", reason, "messages", l.pins.Len())
	for l.pins.Len() > 0 {
		_, first := l.pins.First(0)
		t := *first
		b.unpin(t)
		t.entry.flags |= seen
		b.enqueue(t.queue, t.id, t.entry)
	}
	l.demands = nil
	b.putLink(l)
	b.relink()
}

// closeLinks ends the halves of links that a closing session carries.
func (b *Broker) closeLinks(s *Session) {
	for _, l := range b.links {
		if l.forwarder != nil && l.forwarder.session == s {
			l.forwarder.close()
		}
		if l.receiver != nil && l.receiver.session == s {
			l.receiver = nil
		}
	}
}
