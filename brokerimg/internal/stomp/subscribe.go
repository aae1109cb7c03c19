package stomp

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/ordered"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

type ackMode uint8

const (
	autoAck ackMode = iota
	clientAck
	individualAck
)

// subscription is shared with the writer, which reads only what is set before the first delivery.
type subscription struct {
	id       string // empty only in 1.0
	address  string
	mode     ackMode
	browsing bool
	consumer *broker.Consumer

	// Guarded by unacked.mu.
	numbers ordered.Map[struct{}] // of its unacknowledged deliveries
	closed  bool
}

func (s *subscription) key() string { return cmp.Or(s.id, s.address) }

func (c *conn) subscribe(f *frame) error {
	s := &subscription{id: f.get("id"), address: f.get("destination"), browsing: isTrue(f.get("browser"))}
	switch mode := f.get("ack"); {
	case s.id == "" && c.reader.version != v10:
		return errors.New("SUBSCRIBE received without a subscription id!") //nolint:staticcheck // ActiveMQ's wording
	case s.address == "":
		return errors.New("SUBSCRIBE received without a destination")
	case c.subscriptions[s.key()] != nil:
		return fmt.Errorf("the subscription %q is already open on this connection", s.key())
	case mode == "client":
		s.mode = clientAck
	case mode == "client-individual":
		s.mode = individualAck
	case mode != "auto" && mode != "":
		// Taking a misspelt mode for auto, as ActiveMQ does, would lose what the client never handled.
		return fmt.Errorf("ack must be auto, client or client-individual, not %.64q", mode)
	}
	request, err := c.toSubscription(f)
	if err != nil {
		return err
	}
	receipt := f.get("receipt")
	request.Started = func() { c.answer(receipt, nil) }
	request.Deliver = func(d *broker.Delivery) { c.outbox.Push(outgoing{kind: messageFrame, subscription: s, delivery: d}) }
	request.Browse = s.browsing
	request.Browsed = func() { c.outbox.Push(outgoing{kind: browseEnd, subscription: s}) }
	if s.consumer, err = c.session.Subscribe(request); err != nil {
		return err
	}
	c.subscriptions[s.key()] = s
	return nil
}

func (c *conn) toSubscription(f *frame) (request broker.Subscription, err error) {
	request = broker.Subscription{
		DurableName: durableName(f),
		NoLocal:     isTrue(f.get("activemq.noLocal")),
		Exclusive:   isTrue(f.get("activemq.exclusive")),
		Prefetch:    broker.PolicyPrefetch,
	}
	for name, field := range map[string]*int{"activemq.prefetchSize": &request.Prefetch, "activemq.priority": &request.Priority} {
		if value, found := f.lookup(name); found {
			number, err := header{name, value}.number(32)
			if err != nil {
				return request, err
			}
			*field = int(number)
		}
	}
	if _, found := f.lookup("activemq.prefetchSize"); found && request.Prefetch < 1 {
		return request, errors.New("activemq.prefetchSize must be at least 1: STOMP cannot ask for a message")
	}
	if request.Selector, err = selector.Parse(f.get("selector"), selector.Strings); err != nil {
		return request, err
	}
	request.Destination, err = c.addresses.parse(f.get("destination"), c.session)
	return request, err
}

func durableName(f *frame) string {
	return cmp.Or(f.get("activemq.subscriptionName"), f.get("activemq.subcriptionName")) // an old spelling
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// unsubscribe closes a subscription or, given a durable name, deletes one that is closed.
func (c *conn) unsubscribe(f *frame) error {
	if name := durableName(f); name != "" {
		if err := c.session.DeleteDurable(name); err != nil {
			return err
		}
	} else if s := c.findSubscription(f); s != nil {
		c.closeSubscription(s)
	} else {
		return errors.New("No subscription matched.") //nolint:staticcheck // ActiveMQ's wording
	}
	c.confirm(f)
	return nil
}

func (c *conn) findSubscription(f *frame) *subscription {
	if id := f.get("id"); id != "" {
		return c.subscriptions[id]
	}
	for _, s := range c.subscriptions {
		if s.address == f.get("destination") {
			return s
		}
	}
	return nil
}

func (c *conn) closeSubscription(s *subscription) {
	delete(c.subscriptions, s.key())
	s.consumer.Close(broker.AllSeen)
	c.unacked.forget(s)
}
