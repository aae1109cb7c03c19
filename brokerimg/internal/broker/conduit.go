package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// placeRemotely appends a copy of a topic's message for each link that leads to a broker which is owed
// it, however many subscribers lie that way.
func (b *Broker) placeRemotely(placements []placement, m *message.Message, demands []remoteDemand) ([]placement, error) {
	came := m.Forwarding
	onward := map[*link][]string{}
	for _, d := range demands {
		// The first broker has addressed the message to all who had asked it.
		owed := came == nil || d.staticReach > 0 || slices.Contains(came.Onward, d.origin())
		if owed && !slices.Contains(onward[d.link], d.origin()) && d.takes(m) {
			onward[d.link] = append(onward[d.link], d.origin())
		}
	}
	for l, targets := range onward {
		q, err := b.conduit(l, m.Destination)
		if err != nil {
			return nil, err
		}
		copied := *m
		copied.Forwarding = &message.Forwarding{Onward: targets}
		if came != nil {
			copied.Forwarding.Crossed = came.Crossed
		}
		placements = append(placements, placement{&copied, []*queue{q}})
	}
	return placements, nil
}

func (b *Broker) conduit(l *link, d message.Destination) (*queue, error) {
	if q := l.conduits[d]; q != nil {
		return q, nil
	}
	q := &queue{durable: !d.Kind.IsTemporary(), destination: d}
	q.makeConduit(l)
	if err := b.addQueue(q); err != nil {
		return nil, err
	}
	if l.forwarder != nil {
		l.forwarder.laneFor(q)
	}
	return q, nil
}

// makeConduit makes q the link's subscription to q's destination.
func (q *queue) makeConduit(l *link) {
	q.conduitOf, q.subscription = l, &subscription{}
}

// localQueues narrows the queues that a forwarded topic message would go to.
func localQueues(queues []*queue, m *message.Message, from *Session) []*queue {
	switch {
	case m.Forwarding == nil || !m.Destination.Kind.IsTopic():
		return queues
	case !m.Forwarding.Arrived:
		return nil
	case from == nil || from.linkFilter == nil:
		return queues
	}
	// A virtual topic's queue that the link carries gets its copy from the peer's queue of that name.
	isFedByLink := func(q *queue) bool { return q.subscription == nil && from.linkFilter.carries(q.destination) }
	return slices.DeleteFunc(slices.Clone(queues), isFedByLink)
}
