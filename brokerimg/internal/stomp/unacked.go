package stomp

import (
	"slices"
	"sync"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
)

// sent is a delivery that has been written to the client.
type sent struct {
	number       uint64 // the ack header of STOMP 1.2
	messageID    string // set before 1.2, where it is all that an ACK names
	subscription *subscription
	delivery     *broker.Delivery
}

// unacked finds the deliveries that an ACK or NACK names. The writer adds, and the reader takes.
type unacked struct {
	mu       sync.Mutex
	last     uint64
	byNumber ordered.Map[sent]
	// Message ids need not be unique: a topic's message reaches every subscription, and producers
	// over other protocols choose their own.
	byMessageID map[string][]uint64
}

// add numbers and records a delivery. It returns 0 if the subscription has closed.
func (u *unacked) add(s sent) uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	if s.subscription.closed {
		return 0
	}
	u.last++
	s.number = u.last
	u.insert(s)
	return s.number
}

// restore puts back what an aborted transaction had taken.
func (u *unacked) restore(taken []sent) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, s := range taken {
		if !s.subscription.closed {
			u.insert(s)
		}
	}
}

func (u *unacked) insert(s sent) {
	u.byNumber.Set(s.number, s)
	s.subscription.numbers.Set(s.number, struct{}{})
	if s.messageID != "" {
		if u.byMessageID == nil {
			u.byMessageID = map[string][]uint64{}
		}
		u.byMessageID[s.messageID] = append(u.byMessageID[s.messageID], s.number)
	}
}

func (u *unacked) remove(number uint64) sent {
	s, _ := u.byNumber.Delete(number)
	s.subscription.numbers.Delete(number)
	if s.messageID != "" {
		others := slices.DeleteFunc(u.byMessageID[s.messageID], func(n uint64) bool { return n == number })
		if u.byMessageID[s.messageID] = others; len(others) == 0 {
			delete(u.byMessageID, s.messageID)
		}
	}
	return s
}

// numberOf returns the number of a message's delivery, on the subscription if one is named, or 0.
func (u *unacked) numberOf(messageID, subscriptionID string) uint64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, number := range u.byMessageID[messageID] {
		if subscriptionID == "" || u.byNumber.Get(number).subscription.id == subscriptionID {
			return number
		}
	}
	return 0
}

// take removes a delivery and appends it to taken. If cumulative, and its subscription is in client
// mode, the subscription's earlier deliveries come first.
func (u *unacked) take(taken []sent, number uint64, cumulative bool) []sent {
	u.mu.Lock()
	defer u.mu.Unlock()
	named := u.byNumber.Get(number)
	if named == nil {
		return taken
	}
	for s := named.subscription; cumulative && s.mode == clientAck; {
		oldest, _ := s.numbers.First(0)
		if oldest == number {
			break
		}
		taken = append(taken, u.remove(oldest))
	}
	return append(taken, u.remove(number))
}

func (u *unacked) forget(s *subscription) {
	u.mu.Lock()
	defer u.mu.Unlock()
	s.closed = true
	for s.numbers.Len() > 0 {
		oldest, _ := s.numbers.First(0)
		u.remove(oldest)
	}
}
