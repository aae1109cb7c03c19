package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// A subscription is owed its own copy of messages. A queue has one, with no name.
type subscription struct {
	stream   *stream
	name     string
	durable  bool
	accepts  []string
	owedFrom time.Duration // it is owed what is first sent after this

	receipts  table[receipt] // by message slot
	repeats   map[uint32]repeat
	delivered int

	backlog        int // confirmed and not yet acknowledged
	awaited        int // plain, confirmed and not yet delivered
	awaitedSince   time.Duration
	lastDeliveryAt time.Duration // or the first connection, until there is a delivery
	order          order
}

// A receipt is what one subscription has made of one message.
type receipt struct {
	deliveries uint32
	acks       uint32 // attempts, less those rolled back

	deliveredOn uint32 // the connection of the latest delivery,
	epoch       uint32 // and its epoch at the time

	spent     uint32 // copies that confirmed acknowledgements have surely used up
	spentOn   uint32 // the connection of the last of those,
	spentAt   time.Duration
	freshOn   uint32 // and one on which another copy has surely come since
	inBacklog bool
	awaited   bool

	expired, deadLettered bool
}

func (s *stream) addSubscription(name string, durable bool, accepts []string) *subscription {
	sub := &subscription{
		stream: s, name: name, durable: durable, accepts: accepts,
		owedFrom: never, awaitedSince: never, lastDeliveryAt: never, repeats: map[uint32]repeat{},
	}
	s.subs = append(s.subs, sub)
	return sub
}

// subscriptionFor finds or makes the subscription that a consumer's connect names.
func (s *stream) subscriptionFor(e *event.Event) (*subscription, error) {
	if !s.fanout {
		if e.Subscription != "" || len(e.Accepts) > 0 {
			return nil, fmt.Errorf("stream %q is not declared fanout, so it has no subscriptions", s.name)
		}
		return s.subs[0], nil
	}
	if e.Subscription == "" {
		return nil, fmt.Errorf("a consumer of fanout stream %q must name its subscription", s.name)
	}
	for _, sub := range s.subs {
		if sub.name != e.Subscription {
			continue
		}
		if sub.durable != e.Durable || !slices.Equal(sub.accepts, e.Accepts) {
			return nil, fmt.Errorf("subscription %q differs from its first declaration", sub.name)
		}
		return sub, nil
	}
	return s.addSubscription(e.Subscription, e.Durable, e.Accepts), nil
}

// wants reports whether m is owed to the subscription, if the broker has m at all.
func (sub *subscription) wants(m *message) bool { return m.sentAt > sub.owedFrom && sub.admits(m) }

// expect enters a newly confirmed message, which may have arrived already. What a
// live subscription is owed lapses with its connection, so it has no backlog.
func (sub *subscription) expect(m *message) {
	if !sub.durable || !sub.wants(m) {
		return
	}
	r := sub.receipts.at(m.slot)
	if r.acks > 0 || r.expired || r.deadLettered {
		return
	}
	r.inBacklog = true
	sub.backlog++
	if r.deliveries == 0 && sub.stream.isPlain(m) {
		r.awaited = true
		sub.awaited++
		sub.awaitedSince = min(sub.awaitedSince, m.confirmedAt)
	}
}

func (sub *subscription) stopAwaiting(r *receipt) {
	if r.awaited {
		r.awaited = false
		if sub.awaited--; sub.awaited == 0 {
			sub.awaitedSince = never
		}
	}
}

func (sub *subscription) leaveBacklog(r *receipt) {
	sub.stopAwaiting(r)
	if r.inBacklog {
		r.inBacklog = false
		sub.backlog--
	}
}
