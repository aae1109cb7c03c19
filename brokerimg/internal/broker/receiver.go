package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/journal"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// ReceiveOptions configure the receiving half of a link.
type ReceiveOptions struct {
	// Generation and Pinned are what the peer's ForwardOptions.Resume gave.
	Generation Generation
	Pinned     []uint64
	Filter     LinkFilter
	// DemandChanged is called when Receiver.Demand has something new, and not again until that is called.
	DemandChanged func(*Receiver)
	// Displaced is called if a newer connection takes the link over.
	Displaced func()
}

// Receiver is the receiving half of a connected link. It ends with its session.
type Receiver struct {
	session   *Session
	link      *link
	options   ReceiveOptions
	announced bool
}

// Receive starts taking messages over the session's connection. It fences the link's older connections,
// or one of them could store a transfer after its receipt had been forgotten.
func (s *Session) Receive(id LinkID, options ReceiveOptions) (*Receiver, error) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	l, err := s.linkNamed(id)
	if err != nil {
		return nil, err
	}
	if options.Generation.compare(l.newest) <= 0 {
		return nil, refuse(InUse, "link %s has a newer connection", id.Name)
	}
	if old := l.receiver; old != nil {
		b.dropWaiting(old.session, func(*send) bool { return true })
		old.options.Displaced()
	}
	r := &Receiver{session: s, link: l, options: options}
	newTerm := options.Generation.Epoch != l.newest.Epoch
	l.receiver, l.newest, s.linkFilter = r, options.Generation, &r.options.Filter
	slices.Sort(options.Pinned)
	for number, record := range l.receipts {
		// A number that the peer never journalled may name another message in its next term.
		if _, inDoubt := slices.BinarySearch(options.Pinned, number); !inDoubt || (newTerm && record == 0) {
			r.forget(number)
		}
	}
	b.announceDemand()
	return r, nil
}

// Demand returns all that the peer should forward.
func (r *Receiver) Demand() []Demand {
	b := r.session.broker
	b.mu.Lock()
	defer b.unlock()
	r.announced = false
	return slices.DeleteFunc(b.demandToward(r.link.Peer), func(d Demand) bool { return !r.session.mayHearOf(d) })
}

// Take is Session.Send for a transfer, which takes effect once however often it comes. It waits for
// room whatever sendFailIfNoSpace says. On a displaced connection it is not answered.
func (r *Receiver) Take(number uint64, m *message.Message, done func(error)) {
	b := r.session.broker
	if m.Forwarding == nil {
		m.Forwarding = &message.Forwarding{}
	}
	journey := m.Forwarding
	journey.Arrived = len(journey.Onward) == 0 || slices.Contains(journey.Onward, b.StoreID())
	journey.Onward = without(journey.Onward, b.StoreID())
	r.session.stamp(m)

	b.mu.Lock()
	defer b.unlock()
	if r.link.receiver == r {
		b.inferReplyDemand(m, r.link.Peer)
		stored := m.Persistent && !m.Destination.Kind.IsTemporary()
		b.admit(send{session: r.session, message: m, done: done, patient: true, guard: receipt{r, number, stored}})
	}
}

// Forget drops the receipt for a number that will never come again.
func (r *Receiver) Forget(number uint64) {
	b := r.session.broker
	b.mu.Lock()
	defer b.unlock()
	if r.link.receiver == r {
		r.forget(number)
	}
}

func (r *Receiver) forget(number uint64) {
	if record := r.link.receipts[number]; record != 0 {
		r.session.broker.erase(journal.Key{Table: r.link.id, ID: record})
	}
	delete(r.link.receipts, number)
}

// receipt is the guard of one transfer.
type receipt struct {
	*Receiver
	number uint64
	stored bool // the peer has journalled the number
}

func (r receipt) isRepeat() bool {
	_, found := r.link.receipts[r.number]
	return found
}

func (r receipt) revoke() { r.forget(r.number) }

func (r receipt) note() {
	var record uint64
	if b := r.session.broker; r.stored {
		record = b.nextID()
		b.putReceipt(r.link, record, r.number)
	}
	r.link.receipts[r.number] = record
}
