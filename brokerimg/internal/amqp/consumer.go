package amqp

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
)

// consumer is a link on which the client receives.
type consumer struct {
	// Fixed at attach.
	core            *broker.Consumer
	durableName     string
	presettled      bool
	defaultOutcome  wire.State
	maxMessageBytes uint64 // 0 is no limit

	// Guarded by the session's unsettled.mu.
	held        int    // its unsettled deliveries
	lastWritten uint64 // a Sequence

	allowance // the writer's
}

func (c *conn) attachConsumer(l *link, own *wire.Attach, maxMessageBytes uint64) (err error) {
	var request broker.Subscription
	if own.Source == nil {
		request, own.Source, err = c.findDurable(own.Name)
	} else {
		request, err = c.toSubscription(l, own.Name, own.Source)
	}
	if err != nil {
		return err
	}
	source := own.Source
	source.Outcomes = []string{"amqp:accepted:list", "amqp:rejected:list", "amqp:released:list", "amqp:modified:list"}
	source.DefaultOutcome.Outcome = cmp.Or(source.DefaultOutcome.Outcome, wire.Released)
	request.Started = func() { c.sayAttach(l, own) }
	request.Deliver = func(d *broker.Delivery) { c.outbox.Push(outgoing{link: l, delivery: d}) }
	k := &consumer{
		durableName:     request.DurableName,
		presettled:      own.SenderMode == wire.SendSettled,
		defaultOutcome:  source.DefaultOutcome,
		maxMessageBytes: maxMessageBytes,
	}
	if k.core, err = c.core.Subscribe(request); err == nil {
		l.consumer = k
	}
	return err
}

// findDurable answers an attach with no source, by which a client resumes or deletes a subscription.
func (c *conn) findDurable(name string) (broker.Subscription, *wire.Terminus, error) {
	request, err := c.core.Durable(name)
	if err != nil {
		return request, nil, wire.Errorf(wire.NotFound, "Unknown subscription link: %s", name)
	}
	source := &wire.Terminus{
		Address: request.Destination.String(), Durability: wire.UnsettledState, ExpiryPolicy: "never",
		DistributionMode: "copy", Capabilities: []string{"topic"},
	}
	if request.Selector != nil {
		source.SelectorKey, source.Selector = "jms-selector", request.Selector.String()
	}
	if request.NoLocal {
		source.NoLocalKey = "no-local"
	}
	return request, source, nil
}

func (c *conn) toSubscription(l *link, name string, source *wire.Terminus) (request broker.Subscription, err error) {
	if request.Destination, err = c.resolve(l, source); err != nil {
		return request, err
	}
	var options string
	request.Destination.Name, options, _ = strings.Cut(request.Destination.Name, "?")
	request.NoLocal = source.NoLocalKey != ""
	request.Browse = source.DistributionMode == "copy" && !request.Destination.Kind.IsTopic()
	if source.Durability > 0 && request.Destination.Kind == message.Topic {
		request.DurableName = name
	}
	if request.Selector, err = selector.Parse(source.Selector, selector.Typed); err != nil {
		return request, wire.Errorf(wire.InvalidField, "%v", err)
	}
	return request, applyOptions(&request, options)
}

// applyOptions reads what follows "?" in a source's address.
func applyOptions(request *broker.Subscription, query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return wire.Errorf(wire.InvalidField, "the options of the address: %v", err)
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "consumer.exclusive":
			request.Exclusive, err = strconv.ParseBool(value)
		case "consumer.noLocal":
			request.NoLocal, err = strconv.ParseBool(value)
		case "consumer.priority":
			request.Priority, err = strconv.Atoi(value)
		case "consumer.prefetchSize", "consumer.dispatchAsync": // credit is the prefetch
		default:
			return wire.Errorf(wire.InvalidField, "the address has the unknown option %q", name)
		}
		if err != nil {
			return wire.Errorf(wire.InvalidField, "the option %s cannot be %q", name, options.Get(name))
		}
	}
	return nil
}

// seenThrough forgets the deliveries of a consumer's link that is over, and returns how many are to be
// flagged as redelivered. Whatever the default outcome, none is consumed or counted as a failure: most
// were only prefetched.
func (l *link) seenThrough(failed bool) uint64 {
	lastWritten := l.session.unsettled.forget(l)
	if !failed && outcomeOf(l.consumer.defaultOutcome) == broker.Released {
		return broker.NoneSeen
	}
	return lastWritten
}
