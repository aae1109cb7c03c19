package broker

import (
	"cmp"
	"slices"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// MaxConsumers bounds the consumers of one session.
const MaxConsumers = 10_000

// PolicyPrefetch, as a Subscription's Prefetch, leaves the choice to the destination's policy.
const PolicyPrefetch = -1

// Subscription describes a consumer.
type Subscription struct {
	// Destination may be a pattern or a composite.
	Destination message.Destination
	Selector    *selector.Selector
	// Prefetch is how many deliveries may be unsettled. With 0, only Consumer.Allow lets any through.
	Prefetch int
	// DurableName, with the client id, names a topic subscription that outlives the consumer. Opening
	// it with another topic or selector starts it afresh.
	DurableName string
	// NoLocal leaves out what this client itself sends to the topic.
	NoLocal   bool
	Exclusive bool
	Priority  int
	// Browse delivers the messages that wait in a queue without taking them.
	Browse bool

	// Started, if set, is called once the subscription is in force, before any delivery.
	Started func()
	// Deliver is called for each delivery.
	Deliver func(*Delivery)
	// Browsed, if set, ends a browse: it is called once the browser has had all that is waiting.
	Browsed func()
}

// subscription makes a queue the receiver of a topic.
type subscription struct {
	durableName // name is empty unless the queue is durable
	selector    *selector.Selector
	noLocal     bool
}

type durableName struct{ clientID, name string }

func (n durableName) String() string { return n.clientID + ":" + n.name }

// Subscribe opens a consumer.
func (s *Session) Subscribe(request Subscription) (*Consumer, error) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	parts, err := s.checkSubscription(request)
	if err != nil {
		return nil, err
	}
	c := b.newConsumer(s, request, parts)
	queues, err := b.queuesOf(c, request)
	if err != nil {
		return nil, err
	}
	for _, q := range queues {
		b.attach(c, q)
	}
	if slices.ContainsFunc(parts, isQueuePattern) {
		b.patternConsumers = append(b.patternConsumers, c)
	}
	s.consumers[c] = struct{}{}
	c.weight = request.weight(parts)
	c.weigh(1)
	b.adviseConsumer(c, added)
	b.replayAdvisories(c)
	b.announceDemand()

	b.afterCommit(func() {
		if request.Started != nil {
			request.Started()
		}
		c.started = true
		b.wakeFor(c)
	})
	if request.Browse && request.Browsed != nil {
		c.browsed = request.Browsed
		b.watched = append(b.watched, c)
	}
	return c, nil
}

func isQueuePattern(d message.Destination) bool { return !d.Kind.IsTopic() && d.IsPattern() }

func isTopic(d message.Destination) bool { return d.Kind.IsTopic() }

func (s *Session) checkSubscription(request Subscription) ([]message.Destination, error) {
	if len(s.consumers) >= MaxConsumers {
		return nil, refuse(NoRoom, "the connection has its limit of %d consumers", MaxConsumers)
	}
	parts, err := request.Destination.Parts()
	if err != nil {
		return nil, refuse(Invalid, "%v", err)
	}
	if err := s.checkWeight(&request, parts); err != nil {
		return nil, err
	}
	durable := request.DurableName != ""
	for _, part := range parts {
		if err := cmp.Or(s.checkRead(part), s.requireToUse(access.Read, part)); err != nil {
			return nil, err
		}
		switch owner := s.broker.temporaries[part]; {
		case part.Kind.IsTemporary() && owner == nil:
			return nil, noSuchTemporary(part)
		case part.Kind.IsTemporary() && owner != s:
			return nil, refuse(InUse, "Subscribing to a temporary destination created by another connection is not permitted")
		case durable && !part.Kind.IsTopic():
			return nil, refuse(Invalid, "Invalid Subscription: cannot durably subscribe to a Queue destination!")
		case durable && (part.Kind.IsTemporary() || isAdvisory(part)):
			return nil, refuse(Invalid, "cannot subscribe durably to %s", part)
		case durable && s.client.ID == s.id:
			return nil, refuse(Invalid, "a durable subscription needs a client id, or it could never be opened again")
		case request.Browse && part.Kind.IsTopic():
			return nil, refuse(Invalid, "cannot browse %s: only queues can be browsed", part)
		}
	}
	if _, err := s.durable(request.DurableName); CodeOf(err) == Forbidden {
		return nil, err // or subscribing would replace it
	}
	return parts, nil
}

// queuesOf finds or creates the queues that a new consumer reads.
func (b *Broker) queuesOf(c *Consumer, request Subscription) ([]*queue, error) {
	var queues []*queue
	for _, part := range c.parts {
		if !part.Kind.IsTopic() && !part.IsPattern() {
			q, err := b.queueNamed(part)
			if err != nil {
				return nil, err
			}
			queues = append(queues, q)
		} else if !c.browsing {
			if err := c.session.createWildcardQueue(part); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(c.parts, isQueuePattern) {
		queues = queues[:0]
		for name, q := range b.queues {
			if c.matches(name) {
				queues = append(queues, q)
			}
		}
	}
	if !slices.ContainsFunc(c.parts, isTopic) {
		return queues, nil
	}
	q, err := b.subscriptionQueue(request.Destination, subscription{
		durableName: durableName{c.session.client.ID, request.DurableName},
		selector:    request.Selector,
		noLocal:     request.NoLocal,
	})
	return append(queues, q), err
}

func (b *Broker) subscriptionQueue(topics message.Destination, s subscription) (*queue, error) {
	if q := b.durables[s.durableName]; q != nil {
		switch old := q.subscription; {
		case len(q.takers) > 0:
			return nil, refuse(InUse, "Durable consumer is in use for client: %s and subscriptionName: %s", s.clientID, s.name)
		case q.destination == topics && old.selector.String() == s.selector.String() && old.noLocal == s.noLocal:
			return q, nil
		}
		b.deleteQueue(q)
	}
	return b.createQueue(topics, &s, s.name != "")
}

// Durable returns the topic, selector and NoLocal of one of this client's durable subscriptions.
func (s *Session) Durable(name string) (Subscription, error) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	q, err := s.durable(name)
	if err != nil {
		return Subscription{}, err
	}
	return Subscription{
		Destination: q.destination, Selector: q.subscription.selector, NoLocal: q.subscription.noLocal, DurableName: name,
	}, nil
}

// DeleteDurable deletes one of this client's durable subscriptions, with its messages. It must have
// no consumer.
func (s *Session) DeleteDurable(name string) error {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	q, err := s.durable(name)
	switch {
	case err != nil:
		return err
	case len(q.takers) > 0:
		return refuse(InUse, "Durable consumer is in use")
	}
	b.deleteQueue(q)
	return nil
}

func (s *Session) durable(name string) (*queue, error) {
	switch q := s.broker.durables[durableName{s.client.ID, name}]; {
	case q == nil:
		return nil, refuse(NotFound, "No durable subscription exists for clientID: %s and subscriptionName: %s", s.client.ID, name)
	case !s.mayRead(q.destination):
		return nil, refuse(Forbidden, "User %s is not authorized to read from the subscription %s", s.identity.Name, name)
	default:
		return q, nil
	}
}
