package amqp

import (
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
)

// sent is a delivery that has been written to the client.
type sent struct {
	number   uint64 // its low 32 bits are the delivery's id
	link     *link
	delivery *broker.Delivery
	// enlisted says that it is accepted in a transaction that has not ended.
	enlisted bool
}

// unsettled finds the deliveries that a disposition names. The writer adds, and the reader takes.
type unsettled struct {
	mu       sync.Mutex
	next     uint64
	byNumber ordered.Map[sent]
}

// add gives a delivery its id, and records it unless it is sent settled. It fails if the link is over.
func (u *unsettled) add(l *link, d *broker.Delivery) (id uint32, ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	// One that is sent settled has been consumed by now, so it goes out in any case.
	if k := l.consumer; !k.presettled {
		if l.over.Load() {
			return 0, false
		}
		u.byNumber.Set(u.next, sent{number: u.next, link: l, delivery: d})
		k.held++
		k.lastWritten = d.Sequence
	}
	u.next++
	return uint32(u.next - 1), true
}

// take appends the deliveries from first to last that are still open to an outcome, and removes them.
// With enlist, those that the client has not settled are marked instead. The work is bounded by what
// is unsettled, however wide the range.
func (u *unsettled) take(taken []sent, first, last uint32, settled, enlist bool) []sent {
	u.mu.Lock()
	defer u.mu.Unlock()
	age := uint64(uint32(u.next) - first)
	if age > u.next {
		return taken // an id that was never given out
	}
	from := u.next - age
	for through := from + uint64(last-first); from <= through; from++ {
		var found *sent
		if from, found = u.byNumber.First(from); found == nil || from > through {
			break
		}
		if !found.enlisted {
			taken = append(taken, *found)
			found.enlisted = enlist
		}
		if settled || !found.enlisted {
			u.remove(from)
		}
	}
	return taken
}

// delist ends a delivery's part in a transaction, and reports whether the client has yet to settle it.
// If the transaction did not commit, such a delivery is open to another outcome.
func (u *unsettled) delist(number uint64, committed bool) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byNumber.Get(number)
	switch {
	case found == nil:
		return false
	case committed:
		u.remove(number)
	default:
		found.enlisted = false
	}
	return true
}

func (u *unsettled) remove(number uint64) {
	s, _ := u.byNumber.Delete(number)
	s.link.consumer.held--
}

// forget removes a link's deliveries, and returns the Sequence of the last that was written.
func (u *unsettled) forget(l *link) (lastWritten uint64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for from := uint64(0); l.consumer.held > 0; from++ {
		var found *sent
		if from, found = u.byNumber.First(from); found.link == l {
			u.remove(from)
		}
	}
	return l.consumer.lastWritten
}

// forgetAll spares the links of an ending session a search each.
func (u *unsettled) forgetAll() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range u.byNumber.From(0) {
		s.link.consumer.held = 0
	}
	u.byNumber = ordered.Map[sent]{}
}
