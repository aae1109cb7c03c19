package broker

import (
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const (
	// maxCachedRoutes bounds the cache, since a client may name any number of topics.
	maxCachedRoutes = 10_000
	// maxForwards bounds a chain of configured composite destinations, which may form a loop.
	maxForwards = 8
)

// route is where the messages for one destination go.
type route struct {
	parts []message.Destination // of a composite name; the other fields are then empty
	// always are the queues that take every message. Placements share the slice.
	always []*queue
	// choosy are subscriptions with a filter, and the queues of selector-aware virtual topics.
	choosy []*queue
	// remote is other brokers' demand for a topic, or for a temporary queue of theirs.
	remote []remoteDemand
}

// route appends the placements of m. from is nil for the broker's own messages.
func (b *Broker) route(placements []placement, m *message.Message, from *Session) ([]placement, error) {
	routed, err := b.routeVia(placements, m, from, false, 0)
	if err == nil && from != nil && m.Forwarding == nil { // what a link forwards was confirmed long ago
		err = b.checkCopies(routed[len(placements):])
	}
	return routed, err
}

// checkCopies bounds what one send multiplies into, since all of it is written at once. The
// subscribers of a topic share one copy.
func (b *Broker) checkCopies(placements []placement) error {
	if len(placements) < 2 {
		return nil
	}
	limit := min(MaxTransactionBytes, max(b.options.MemoryLimit, MaxWaitingBytes))
	if bytes := sizeOfCopies(placements); bytes > limit {
		return refuse(NoRoom, "%d copies of the message take %d bytes, over the limit of %d", len(placements), bytes, limit)
	}
	return nil
}

func sizeOfCopies(placements []placement) (bytes int64) {
	for _, p := range placements {
		bytes += int64(p.message.Size())
	}
	return bytes
}

// routeAccepted is route for a message that was accepted earlier. A temporary part of a composite that
// has gone since is left out, and the other parts still get the message.
func (b *Broker) routeAccepted(placements []placement, m *message.Message, from *Session) ([]placement, error) {
	return b.routeVia(placements, m, from, true, 0)
}

func (b *Broker) routeVia(placements []placement, m *message.Message, from *Session, accepted bool, forwards int) ([]placement, error) {
	if forwards > maxForwards {
		return nil, refuse(Invalid, "composite destinations forward %s more than %d times", m.Destination, maxForwards)
	}
	if m.Forwarding != nil && isQueuePattern(m.Destination) && b.queues[m.Destination] != nil {
		// Only a link may address a wildcard queue.
		return append(placements, placement{m, []*queue{b.queues[m.Destination]}}), nil
	}
	onward, keep := b.forwardsOf(m)
	if keep {
		r, err := b.routeTo(m.Destination)
		if err != nil {
			return nil, err
		}
		onward = append(onward, r.parts...)
		if queues := localQueues(r.queuesFor(m, from), m, from); len(queues) > 0 {
			placements = append(placements, placement{m, queues})
		}
		if len(r.remote) > 0 {
			if placements, err = b.placeRemotely(placements, m, r.remote); err != nil {
				return nil, err
			}
		}
	}
	for _, d := range onward {
		copied := *m
		copied.Destination, copied.Forwarding = d, nil
		if copied.OriginalDestination.IsZero() {
			copied.OriginalDestination = m.Destination
		}
		if more, err := b.routeVia(placements, &copied, from, accepted, forwards+1); err == nil {
			placements = more
		} else if !accepted || CodeOf(err) != NotFound {
			return nil, err
		}
	}
	return placements, nil
}

// forwardsOf applies a configured composite: where m goes, and whether it also stays.
func (b *Broker) forwardsOf(m *message.Message) (onward []message.Destination, keep bool) {
	c, found := b.composites[m.Destination]
	if !found || (m.Forwarding != nil && !m.Forwarding.Arrived) {
		return nil, true
	}
	for i, forward := range c.To {
		if c.selectors[i].Matches(m, 0) {
			onward = append(onward, forward.Destination)
		}
	}
	return onward, c.Keep || (c.KeepUnmatched && len(onward) == 0)
}

func (r *route) queuesFor(m *message.Message, from *Session) []*queue {
	queues := slices.Clip(r.always)
	for _, q := range r.choosy {
		if q.accepts(m, from) {
			queues = append(queues, q)
		}
	}
	return queues
}

func (q *queue) accepts(m *message.Message, from *Session) bool {
	if s := q.subscription; s != nil {
		local := s.noLocal && from != nil && from.client.ID == s.clientID
		return !local && s.selector.Matches(m, 0)
	}
	return slices.ContainsFunc(q.takers, func(t *tap) bool { return t.consumer.selector.Matches(m, 0) })
}

func (b *Broker) routeTo(d message.Destination) (*route, error) {
	if r := b.routes[d]; r != nil {
		return r, nil
	}
	parts, err := d.Parts()
	if err != nil {
		return nil, refuse(Invalid, "%v", err)
	}
	r := &route{}
	switch {
	case len(parts) > 1 || parts[0] != d:
		r.parts = parts
	case d.IsPattern() && !isAdvisory(d):
		return nil, refuse(Invalid, "cannot send to %s: wildcards are for consumers", d)
	case d.Kind.IsTemporary() && b.temporaries[d] == nil:
		if r.remote = b.demandFor(d); len(r.remote) == 0 {
			return nil, noSuchTemporary(d)
		}
	case d.Kind.IsTopic():
		if !d.Kind.IsTemporary() { // whose owner is here
			r.remote = b.demandFor(d)
		}
		b.addSubscribers(r, d)
		b.addVirtualQueues(r, d)
	default:
		q, err := b.queueNamed(d)
		if err != nil {
			return nil, err
		}
		r.always = []*queue{q}
	}
	if len(b.routes) >= maxCachedRoutes {
		clear(b.routes)
	}
	b.routes[d] = r
	return r, nil
}

func (b *Broker) addSubscribers(r *route, topic message.Destination) {
	added := map[*queue]bool{} // a composite subscription may match twice
	add := func(queues []*queue) {
		for _, q := range queues {
			if !added[q] && (!q.durable || !isAdvisory(topic)) {
				added[q] = true
				r.add(q, q.subscription.selector != nil || q.subscription.noLocal)
			}
		}
	}
	add(b.subscribers[topic])
	for pattern, queues := range b.patternSubscribers {
		if pattern.Matches(topic) {
			add(queues)
		}
	}
}

func (b *Broker) addVirtualQueues(r *route, topic message.Destination) {
	for _, virtual := range b.options.VirtualTopics {
		if !virtual.Topics.Matches(topic) || isAdvisory(topic) {
			continue
		}
		pattern := virtual.queuesOf(topic)
		for name, q := range b.queues {
			if patternsOverlap(pattern, name) && !slices.Contains(r.always, q) && !slices.Contains(r.choosy, q) {
				r.add(q, virtual.SelectorAware)
			}
		}
	}
}

func (r *route) add(q *queue, choosy bool) {
	if choosy {
		r.choosy = append(r.choosy, q)
	} else {
		r.always = append(r.always, q)
	}
}
