package openwire

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	"github.com/mqchaos/mqchaos/brokerimg/internal/selector"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// consumer is shared with the writer, which reads id, request and what guards itself.
type consumer struct {
	*broker.Consumer
	id      wire.ConsumerID
	request broker.Subscription
	pulling atomic.Bool // the application waits for the answer to a pull
	unacked unacked
}

func (c *conn) addConsumer(info *wire.ConsumerInfo) error {
	if err := c.own(info.ID.Connection); err != nil {
		return err
	}
	header := info.Header
	switch {
	case isTemporaryWatch(info):
		return c.done(header, c.watchTemporaries(info.ID))
	case c.consumers[info.ID] != nil:
		return c.done(header, nil) // restored after a failover, and then repeated
	}
	filter, err := selector.Parse(info.Selector, selector.Typed)
	if err != nil {
		return jmsError{"InvalidSelectorException", err}
	}
	s := &consumer{id: info.ID}
	s.request = broker.Subscription{
		Destination: convert.Destination(info.Destination),
		Selector:    filter,
		DurableName: info.SubscriptionName,
		NoLocal:     info.NoLocal,
		Exclusive:   info.Exclusive,
		Priority:    int(int8(info.Priority)),
		Browse:      info.Browser,
		Started:     func() { c.answer(header, nil) },
		Deliver:     func(d *broker.Delivery) { c.outbox.Push(outgoing{kind: delivery, consumer: s, delivery: d}) },
		Browsed:     func() { c.dispatchNothing(s) },
	}
	s.request.Prefetch = c.prefetchFor(s, info.Prefetch)
	if s.Consumer, err = c.session.Subscribe(s.request); err != nil {
		return err
	}
	c.consumers[info.ID] = s
	return nil
}

// prefetchFor lets the destination's policy replace the Java client's default, and tells the client if
// it does.
func (c *conn) prefetchFor(s *consumer, asked int32) int {
	usual := int32(1000)
	switch {
	case s.request.Browse:
		usual = 500
	case s.request.DurableName != "":
		usual = 100
	case s.request.Destination.Kind.IsTopic():
		usual = 32767
	}
	if asked != usual {
		return int(max(asked, 0))
	}
	prefetch := c.Broker.PolicyPrefetch(s.request)
	if prefetch != int(asked) {
		c.outbox.Reply(outgoing{command: &wire.ConsumerControl{ID: s.id, Prefetch: int32(prefetch)}}, 0)
	}
	return prefetch
}

// controlConsumer is how a failover client opens the window of a consumer that it restored with none.
func (c *conn) controlConsumer(control *wire.ConsumerControl) {
	if s := c.consumers[control.ID]; s != nil {
		s.SetPrefetch(c.prefetchFor(s, control.Prefetch))
	}
}

func (c *conn) pull(pull *wire.MessagePull) error {
	s := c.consumers[pull.Consumer]
	switch {
	case s == nil && c.reconnect:
		return nil // the client remembers the pulls of consumers that it has closed
	case s == nil:
		return errors.New("MessagePull names no open consumer")
	}
	wait := broker.Forever
	if pull.TimeoutMillis != 0 && pull.TimeoutMillis < wait.Milliseconds() {
		wait = time.Duration(max(pull.TimeoutMillis, 0)) * time.Millisecond
	}
	s.pulling.Store(true)
	s.Pull(wait, func() { c.dispatchNothing(s) })
	return nil
}

// dispatchNothing ends a browse, or answers a pull.
func (c *conn) dispatchNothing(s *consumer) {
	c.outbox.Reply(outgoing{command: &wire.MessageDispatch{Consumer: s.id}}, 0)
}

// closeConsumer counts a failure against what the application is known to have had, and only flags
// what it may have had. A session gives one number for all its consumers.
func (c *conn) closeConsumer(id wire.ConsumerID, lastDelivered int64) {
	if c.temporaries != nil && id == c.temporaries.consumer {
		c.temporaries = nil
		_ = c.session.WatchTemporaries(nil) // stopping needs no right
	}
	s := c.consumers[id]
	if s == nil {
		return
	}
	delete(c.consumers, id)
	switch sequence, exact := s.unacked.sequenceAt(lastDelivered); {
	case lastDelivered == wire.UnknownDelivered:
		s.Close(broker.AllSeen)
	case exact:
		s.Abandon(sequence)
	default:
		s.Close(sequence)
	}
}
