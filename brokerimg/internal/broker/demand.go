package broker

import (
	"cmp"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// Demand is some broker's wish for messages. It spreads against the flow of messages, and never
// through a broker twice. A message is addressed to the brokers whose demand it meets, and each hop
// takes the shortest way to them: so it neither circles in a ring nor arrives twice through a mesh.
type Demand struct {
	// Destination may be a pattern.
	Destination message.Destination
	Selector    *selector.Selector
	Durable     bool
	// Path lists the brokers that the demand has come through, starting with its origin.
	Path []string
	// staticReach is set on the demand that stands for a statically included destination: how many
	// links a message may cross.
	staticReach int
}

func (d *Demand) origin() string { return d.Path[0] }

// remoteDemand is a demand and the link that it came over.
type remoteDemand struct {
	*Demand
	link *link
}

// takes reports whether m, if it is free to go anywhere, may follow the demand.
func (d remoteDemand) takes(m *message.Message) bool {
	if f := m.Forwarding; f != nil && d.staticReach > 0 {
		return len(f.Crossed) < d.staticReach && !slices.Contains(f.Crossed, d.origin())
	}
	return d.Selector.Matches(m, 0)
}

// compareRoutes puts the better way to an origin first.
func compareRoutes(a, b remoteDemand) int {
	return cmp.Or(
		cmp.Compare(a.origin(), b.origin()), compareFlags(a.link.limited, b.link.limited),
		compareFlags(a.link.forwarder == nil, b.link.forwarder == nil), len(a.Path)-len(b.Path), cmp.Compare(a.link.id, b.link.id))
}

// compareFlags puts false first.
func compareFlags(a, b bool) int {
	return cmp.Compare(fields.Bit(a), fields.Bit(b))
}

// network is what the broker knows of other brokers.
type network struct {
	links []*link
	// The links' demands, by the destination that they name, and those that are patterns.
	wanted        map[message.Destination][]remoteDemand
	wantedPattern []remoteDemand
	// inferredDemands are those in wanted that no link has announced yet.
	inferredDemands map[message.Destination]remoteDemand
}

// demandFor returns the demands for d, and for each origin only those on the best link to it.
func (n *network) demandFor(d message.Destination) []remoteDemand {
	demands := slices.Concat(n.wanted[d], n.wantedPattern)
	demands = slices.DeleteFunc(demands, func(r remoteDemand) bool { return !selectsDestination(r.Destination, d) || !r.link.carries(d) })
	slices.SortStableFunc(demands, compareRoutes)
	var best remoteDemand
	return slices.DeleteFunc(demands, func(r remoteDemand) bool {
		if best.link == nil || best.origin() != r.origin() {
			best = r
		}
		return r.link != best.link
	})
}

// relink follows any change in the links or their demands.
func (b *Broker) relink() {
	clear(b.routes)
	b.wanted, b.wantedPattern = map[message.Destination][]remoteDemand{}, nil
	for _, l := range b.links {
		for i := range l.demands {
			if d := (remoteDemand{&l.demands[i], l}); d.Destination.IsPattern() {
				b.wantedPattern = append(b.wantedPattern, d)
			} else {
				b.wanted[d.Destination] = append(b.wanted[d.Destination], d)
			}
		}
	}
	b.mergeInferredDemands()
	for d := range b.wanted {
		b.createDemandedQueue(d)
	}
	for _, r := range b.wantedPattern {
		if b.isWildcardQueueName(r.Destination) {
			b.createDemandedQueue(r.Destination)
		}
	}
	b.reviewLinkedTemporaries()
	for _, q := range b.queues {
		b.linkQueue(q)
	}
	for _, l := range b.links {
		for _, q := range l.conduits {
			if q.count == 0 && len(b.demandFor(q.destination)) == 0 {
				b.deleteQueue(q)
			}
		}
	}
	b.announceDemand()
}

// createDemandedQueue creates d for another broker's consumer, since a virtual topic feeds only the queues that exist.
func (b *Broker) createDemandedQueue(d message.Destination) {
	if d.Kind == message.Queue && slices.ContainsFunc(b.demandFor(d), func(r remoteDemand) bool { return r.link.mayCreate(d) }) {
		_, _ = b.queueNamed(d) // at the limit of queues, there is nothing to forward
	}
}

// announceDemand tells each link that this broker's demand may have changed.
func (n *network) announceDemand() {
	for _, l := range n.links {
		if r := l.receiver; r != nil && !r.announced {
			r.announced = true
			r.options.DemandChanged(r)
		}
	}
}

// ownDemand lists what this broker's clients want.
func (b *Broker) ownDemand() []Demand {
	var demands []Demand
	path := []string{b.StoreID()}
	add := func(d message.Destination, filter *selector.Selector, durable bool) {
		if !isAdvisory(d) {
			demands = append(demands, Demand{Destination: d, Selector: filter, Durable: durable, Path: path})
		}
	}
	for _, s := range b.sessions {
		for c := range s.consumers {
			for _, part := range c.parts {
				if part.Kind == message.Queue && !c.browsing {
					add(part, c.selector, false)
				}
			}
		}
	}
	for _, subscribers := range [...]map[message.Destination][]*queue{b.subscribers, b.patternSubscribers} {
		for topic, queues := range subscribers {
			for _, q := range queues {
				if topic.Kind == message.Topic {
					add(topic, q.subscription.selector, q.durable)
				}
			}
		}
	}
	for d := range b.temporaries {
		add(d, nil, false)
	}
	return demands
}

// demandToward returns what peer is to hear: this broker's own demand, and what it can pass on.
func (b *Broker) demandToward(peer string) []Demand {
	demands := b.ownDemand()
	for _, l := range b.links {
		for _, d := range l.demands {
			reachable := d.Destination.IsPattern() || l.filter.carries(d.Destination)
			if reachable && d.staticReach == 0 && !slices.Contains(d.Path, peer) {
				d.Path = append(slices.Clip(d.Path), b.StoreID())
				demands = append(demands, d)
			}
		}
	}
	// Of demands that differ only in their path, the shortest stands for all.
	slices.SortFunc(demands, func(a, b Demand) int {
		return cmp.Or(compareWishes(a, b), len(a.Path)-len(b.Path), slices.Compare(a.Path, b.Path))
	})
	return slices.CompactFunc(demands, func(a, b Demand) bool { return compareWishes(a, b) == 0 })
}

func compareWishes(a, b Demand) int {
	return cmp.Or(
		cmp.Compare(a.Destination.Name, b.Destination.Name), cmp.Compare(a.Destination.Kind, b.Destination.Kind),
		cmp.Compare(a.origin(), b.origin()), compareFlags(a.Durable, b.Durable),
		cmp.Compare(a.Selector.String(), b.Selector.String()), cmp.Compare(a.Selector.Dialect(), b.Selector.Dialect()))
}
