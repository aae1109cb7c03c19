package broker

import (
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Between two one-way links, a request and the demand for its temporary reply destination travel on
// different connections, so the request can arrive first. It then stands in for that demand.

// inferredDemandTimeout is how long an inferred demand waits to be replaced by the announced one. None
// comes if the requester has left.
const inferredDemandTimeout = 10 * time.Second

// inferReplyDemand routes the unknown temporary destination m.ReplyTo back to peer, which forwarded m.
func (b *Broker) inferReplyDemand(m *message.Message, peer string) {
	d, path := m.ReplyTo, m.Forwarding.Crossed
	if !d.Kind.IsTemporary() || b.knownTemporaries[d] || d.IsPattern() || len(path) == 0 ||
		slices.Contains(path, b.StoreID()) || len(b.inferredDemands) >= MaxTemporaries {
		return
	}
	index := slices.IndexFunc(b.links, func(l *link) bool {
		f := l.forwarder
		return l.Peer == peer && f != nil && !f.options.StaticOnly && len(path) <= f.options.Reach && l.carries(d)
	})
	if index < 0 {
		return
	}
	demand := remoteDemand{&Demand{Destination: d, Path: slices.Clone(path)}, b.links[index]}
	if b.inferredDemands == nil {
		b.inferredDemands = map[message.Destination]remoteDemand{}
	}
	b.inferredDemands[d], b.wanted[d] = demand, []remoteDemand{demand}
	b.reviewTemporary(d)
	b.after(inferredDemandTimeout, func() { b.removeInferredDemand(demand) })
}

// removeInferredDemand avoids relink, whose cost grows with the number of queues.
func (b *Broker) removeInferredDemand(demand remoteDemand) {
	d := demand.Destination
	if b.inferredDemands[d] != demand {
		return
	}
	delete(b.inferredDemands, d)
	delete(b.wanted, d)
	delete(b.routes, d)
	b.reviewTemporary(d)
	if q := demand.link.conduits[d]; q != nil && q.count == 0 {
		b.deleteQueue(q)
	}
}

// mergeInferredDemands adds to the announced demands those inferred ones that are still needed.
func (n *network) mergeInferredDemands() {
	for d, demand := range n.inferredDemands {
		if len(n.wanted[d]) > 0 || demand.link.forwarder == nil {
			delete(n.inferredDemands, d)
		} else {
			n.wanted[d] = []remoteDemand{demand}
		}
	}
}
