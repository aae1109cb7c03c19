package broker

import (
	"fmt"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// MaxQueues bounds queues and topic subscriptions together and, apart from them, temporary destinations.
const MaxQueues = 100_000

// topology is what exists and who listens to it.
type topology struct {
	queues      map[message.Destination]*queue
	durables    map[durableName]*queue
	temporaries map[message.Destination]*Session // and their owners
	// knownTemporaries are those that the watchers have been told of, here or behind a link.
	knownTemporaries  map[message.Destination]bool
	temporaryWatchers map[*Session]func(d message.Destination, exists bool)
	// Subscriptions, by the topic that they name, or the pattern.
	subscribers, patternSubscribers map[message.Destination][]*queue
	subscriptionCount               int
	// patternConsumers attach to each new queue that they match.
	patternConsumers []*Consumer
	consumerCounts   map[message.Destination]int
	// The weight of all consumers, and of the selectors of durable subscriptions.
	consumerBytes, durableBytes int64

	composites    map[message.Destination]composite
	defaultPolicy Policy
	// routes caches where each destination leads. Any change to the above empties it.
	routes map[message.Destination]*route
}

// composite is a Composite with its selectors parsed.
type composite struct {
	Composite
	selectors []*selector.Selector
}

func newTopology(options Options) (topology, error) {
	t := topology{
		queues:             map[message.Destination]*queue{},
		durables:           map[durableName]*queue{},
		temporaries:        map[message.Destination]*Session{},
		knownTemporaries:   map[message.Destination]bool{},
		temporaryWatchers:  map[*Session]func(message.Destination, bool){},
		subscribers:        map[message.Destination][]*queue{},
		patternSubscribers: map[message.Destination][]*queue{},
		consumerCounts:     map[message.Destination]int{},
		composites:         map[message.Destination]composite{},
		defaultPolicy:      DefaultPolicy(),
		routes:             map[message.Destination]*route{},
	}
	for _, configured := range options.Composites {
		c := composite{Composite: configured}
		for _, forward := range c.To {
			parsed, err := selector.Parse(forward.Selector, selector.Typed)
			if err != nil {
				return t, fmt.Errorf("composite destination %s: %w", c.From, err)
			}
			c.selectors = append(c.selectors, parsed)
		}
		t.composites[c.From] = c
	}
	return t, nil
}

func (b *Broker) policyFor(d message.Destination) *Policy {
	if policy := mostSpecific(b.options.Policies, func(p *Policy) message.Destination { return p.Pattern }, d); policy != nil {
		return policy
	}
	return &b.defaultPolicy
}

// queueNamed returns the queue d, which is created on first use unless it is temporary.
func (b *Broker) queueNamed(d message.Destination) (*queue, error) {
	if q := b.queues[d]; q != nil {
		return q, nil
	}
	if d.Kind.IsTemporary() {
		return nil, noSuchTemporary(d)
	}
	return b.createQueue(d, nil, true)
}

func (b *Broker) createQueue(d message.Destination, s *subscription, durable bool) (*queue, error) {
	q := &queue{durable: durable, destination: d, subscription: s}
	if err := b.addQueue(q); err != nil {
		return nil, err
	}
	if s == nil {
		for _, c := range b.patternConsumers {
			if c.matches(d) {
				b.attach(c, q)
			}
		}
		b.linkQueue(q)
	}
	return q, nil
}

func (b *Broker) addQueue(q *queue) error {
	if len(b.queues)+b.subscriptionCount >= MaxQueues {
		return refuse(NoRoom, "cannot create %s: the broker has its limit of %d queues and subscriptions", q.destination, MaxQueues)
	}
	q.id, q.policy = b.nextID(), b.policyFor(q.destination)
	b.register(q)
	b.putQueue(q)
	return nil
}

func (t *topology) register(q *queue) {
	clear(t.routes)
	if q.subscription == nil {
		t.queues[q.destination] = q
		return
	}
	t.subscriptionCount++
	if l := q.conduitOf; l != nil {
		l.conduits[q.destination] = q
		return
	}
	if q.durable {
		t.durables[q.subscription.durableName] = q
		t.durableBytes += int64(q.subscription.selector.Weight())
	}
	t.editSubscribers(q, func(list []*queue) []*queue { return append(list, q) })
}

func (t *topology) unregister(q *queue) {
	clear(t.routes)
	if q.subscription == nil {
		if t.queues[q.destination] == q {
			delete(t.queues, q.destination)
		}
		return
	}
	if l := q.conduitOf; l != nil {
		if l.conduits[q.destination] == q {
			delete(l.conduits, q.destination)
			t.subscriptionCount--
		}
		return
	}
	if q.durable {
		if t.durables[q.subscription.durableName] != q {
			return // recovered only to be deleted
		}
		delete(t.durables, q.subscription.durableName)
		t.durableBytes -= int64(q.subscription.selector.Weight())
	}
	t.subscriptionCount--
	t.editSubscribers(q, func(list []*queue) []*queue { return without(list, q) })
}

// editSubscribers applies edit to the list of each topic or pattern that q subscribes to.
func (t *topology) editSubscribers(q *queue, edit func([]*queue) []*queue) {
	parts, _ := q.destination.Parts() // checked by Subscribe
	for _, part := range parts {
		lists := t.subscribers
		if part.IsPattern() {
			lists = t.patternSubscribers
		}
		if lists[part] = edit(lists[part]); len(lists[part]) == 0 {
			delete(lists, part)
		}
	}
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
