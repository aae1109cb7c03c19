package broker

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Generation orders the connections over which one store has forwarded.
type Generation struct{ Epoch, Serial uint64 }

func (g Generation) compare(other Generation) int {
	return cmp.Or(cmp.Compare(g.Epoch, other.Epoch), cmp.Compare(g.Serial, other.Serial))
}

// ForwardOptions configure the sending half of a link.
type ForwardOptions struct {
	// Address is what was dialed, if this end did. Another store at the same address replaces the peer.
	Address string
	Filter  LinkFilter
	// Reach is how many links a message may cross.
	Reach int
	// StaticOnly ignores the peer's demand.
	StaticOnly bool
	// Window is how many transfers from one queue may be unanswered.
	Window int
	// Priority is that of the link among a queue's consumers.
	Priority int

	// Resume is called first, with the numbers of the transfers that are in doubt.
	Resume func(generation Generation, pinned []uint64)
	// Transfer is called for each message to send.
	Transfer func(*Transfer)
	// Forget is called when a number will never be sent again.
	Forget func(number uint64)
	// Displaced is called if a newer connection takes the link over.
	Displaced func()
}

// Forwarder is the sending half of a connected link. It ends with its session.
type Forwarder struct {
	session *Session
	link    *link
	options ForwardOptions
	lanes   map[*queue]*lane
	warned  bool // of a refusal
}

// Forward starts forwarding over the session's connection.
func (s *Session) Forward(id LinkID, options ForwardOptions) (*Forwarder, error) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	l, err := s.linkNamed(id)
	if err != nil {
		return nil, err
	}
	for _, q := range slices.AppendSeq(slices.Collect(maps.Keys(l.pinned)), maps.Values(l.conduits)) {
		if q.count > 0 && !s.mayRead(q.destination) {
			return nil, refuse(Forbidden, "User %s is not authorized to read from: %s, which waits for this link", s.identity.Name, q.destination)
		}
	}
	for _, other := range b.links {
		if other != l && id.Dialed && other.Dialed && other.Name == id.Name && other.address == options.Address {
			b.abandon(other, "the broker at its address has another store")
		}
	}
	if l.forwarder != nil {
		l.forwarder.displace()
	}
	f := &Forwarder{session: s, link: l, options: options, lanes: map[*queue]*lane{}}
	l.forwarder, l.address, l.filter = f, options.Address, options.Filter

	var transfers []*Transfer
	var numbers []uint64
	for number, t := range l.pins.From(0) {
		transfers, numbers = append(transfers, *t), append(numbers, number)
	}
	generation := Generation{b.store.Epoch(), b.nextID()}
	// The peer forgets every other number, so their pins must be gone for good by then.
	b.afterCommit(func() {
		options.Resume(generation, numbers)
		for _, t := range transfers {
			options.Transfer(t)
		}
	})
	for _, q := range l.conduits {
		f.laneFor(q)
	}
	f.setDemand(slices.DeleteFunc(slices.Clone(l.demands), func(d Demand) bool { return d.staticReach > 0 }))
	b.putLink(l)
	return f, nil
}

// SetDemand replaces what the peer wants.
func (f *Forwarder) SetDemand(demands []Demand) {
	b := f.session.broker
	b.mu.Lock()
	defer b.unlock()
	if f.link.forwarder != f {
		return
	}
	before := f.link.appendRecord(nil)
	f.setDemand(demands)
	if !bytes.Equal(before, f.link.appendRecord(nil)) {
		b.putLink(f.link)
	}
}

func (f *Forwarder) setDemand(demands []Demand) {
	b := f.session.broker
	demands = slices.DeleteFunc(demands, func(d Demand) bool {
		return f.options.StaticOnly || len(d.Path) == 0 || len(d.Path) > f.options.Reach || slices.Contains(d.Path, b.StoreID())
	})
	for _, d := range f.options.Filter.Static {
		demands = append(demands, Demand{
			Destination: d, Durable: d.Kind == message.Topic, Path: []string{f.link.Peer}, staticReach: f.options.Reach,
		})
	}
	// A topic's demand outlives the connection, and with it the means to check each topic.
	f.link.demands = slices.DeleteFunc(demands, func(d Demand) bool { return d.Destination.Kind.IsTopic() && !f.session.mayRead(d.Destination) })
	b.relink()
}

func (f *Forwarder) displace() {
	f.close()
	f.options.Displaced()
}

func (f *Forwarder) close() {
	l := f.link
	l.forwarder = nil
	for _, lane := range f.lanes {
		lane.close()
	}
	l.demands = slices.DeleteFunc(slices.Clone(l.demands), func(d Demand) bool { return !d.Durable })
	f.session.broker.relink()
}
