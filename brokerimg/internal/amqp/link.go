package amqp

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

const (
	// maxLinks bounds the links of one connection, over all its sessions.
	maxLinks  = 20_000
	maxHandle = math.MaxUint16
)

// link is one AMQP link, from the client's attach to its detach.
type link struct {
	session    *session
	handle     uint32
	clientRole wire.Role
	// One of these is set, unless the link was refused.
	producer *producer
	consumer *consumer

	temporary message.Destination // the reader's: the dynamic node that lives as long as the link
	// over says that one side has ended the link, so frames that are still on their way are dropped.
	over     atomic.Bool
	detached bool // the writer's
}

// gone tells the writer that nothing more may be said about the link.
func (l *link) gone() bool { return l.detached || l.session.ended }

// findLink returns no link and no error for a handle that the client has detached. Its frames are
// dropped: go-amqp, for one, may still grant credit after its own detach.
func (s *session) findLink(handle uint32) (l *link, err error) {
	if handle >= s.handleCount {
		err = wire.Errorf(wire.UnattachedHandle, "handle %d of channel %d has no link", handle, s.channel)
	}
	return s.links[handle], err
}

func (c *conn) attach(s *session, d *wire.Decoder) (err error) {
	var p wire.Attach
	switch p.Decode(d); {
	case d.Err() != nil:
		return d.Err()
	case p.Handle > maxHandle:
		return wire.Errorf(wire.FramingError, "handle %d is over the limit of %d", p.Handle, maxHandle)
	case s.links[p.Handle] != nil:
		return wire.Errorf(wire.HandleInUse, "handle %d of channel %d already has a link", p.Handle, s.channel)
	case c.links >= maxLinks:
		// A refused link would still have to be remembered until the client detaches it.
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection has its limit of %d links", maxLinks)
	}
	l := &link{session: s, handle: p.Handle, clientRole: p.Role}
	s.links[p.Handle] = l
	s.handleCount = max(s.handleCount, p.Handle+1)
	c.links++

	// The answer is the request, amended.
	own := p
	own.Role, own.InitialDeliveryCount, own.MaxMessageBytes = !p.Role, 0, 0
	if p.Role == wire.Sender {
		err = c.attachProducer(l, &own, p.InitialDeliveryCount)
	} else {
		err = c.attachConsumer(l, &own, p.MaxMessageBytes)
	}
	if err != nil {
		own.Source, own.Target = nil, nil
		c.answerAttach(l, &own)
		c.abort(l, err)
	}
	return nil
}

func (c *conn) answerAttach(l *link, own *wire.Attach) {
	c.core.Confirm(func() { c.sayAttach(l, own) })
}

func (c *conn) sayAttach(l *link, own *wire.Attach) {
	// The answer echoes the request, so it may hold as much as a frame does.
	c.outbox.Reply(task(func() error {
		own.Encode(c.encoder.StartFrame())
		return c.writeFrame(l.session.channel, 0)
	}), c.Limits.AMQPFrameBytes)
}

// resolve returns the destination that a terminus names. For a dynamic one it makes the destination,
// and writes its address into t.
func (c *conn) resolve(l *link, t *wire.Terminus) (_ message.Destination, err error) {
	if !t.Dynamic {
		return message.ParseDestination(t.Address, message.Queue), nil
	}
	kind, capability := message.TempQueue, "temporary-queue"
	if slices.Contains(t.Capabilities, "temporary-topic") {
		kind, capability = message.TempTopic, "temporary-topic"
	}
	l.temporary, err = c.core.CreateTemporary(kind)
	t.Address, t.Capabilities = l.temporary.String(), []string{capability}
	return l.temporary, err
}

func (c *conn) detach(s *session, d *wire.Decoder) error {
	var p wire.Detach
	if p.Decode(d); d.Err() != nil {
		return d.Err()
	}
	l, err := s.findLink(p.Handle)
	if l == nil {
		return err
	}
	delete(s.links, p.Handle)
	c.links--
	// A client that only answers the broker's detach does not mean to unsubscribe.
	unsubscribe := p.Closed && l.consumer != nil && l.consumer.durableName != "" && !l.over.Load()
	c.endLink(l, p.Error != nil)
	var refusal *wire.Error
	if unsubscribe {
		if err := c.core.DeleteDurable(l.consumer.durableName); err != nil {
			refusal = toError(err)
		}
	}
	c.answer(func() error { return c.writeDetach(l, p.Closed, refusal) })
	return nil
}

// abort ends a link from the broker's side. Its handle stays taken until the client detaches it too.
func (c *conn) abort(l *link, cause error) {
	c.endLink(l, true)
	// To close the link of a durable subscription would say that the subscription is gone.
	closed := l.consumer == nil || l.consumer.durableName == ""
	c.answer(func() error { return c.writeDetach(l, closed, toError(cause)) })
}

// endLink undoes what the link has left open. It may be called again.
func (c *conn) endLink(l *link, failed bool) {
	l.over.Store(true)
	switch {
	case l.consumer != nil:
		l.consumer.core.Close(l.seenThrough(failed))
	case l.producer != nil:
		c.endProducer(l)
	}
	if !l.temporary.IsZero() {
		_ = c.core.DeleteTemporary(l.temporary) // nothing else deletes it, so it is there
		l.temporary = message.Destination{}
	}
}

func (c *conn) writeDetach(l *link, closed bool, cause *wire.Error) error {
	if l.gone() {
		return nil
	}
	l.detached = true
	c.drop(l)
	p := wire.Detach{Handle: l.handle, Closed: closed, Error: cause}
	p.Encode(c.encoder.StartFrame())
	return c.writeFrame(l.session.channel, 0)
}

// writeLinkFlow tells the client of the link's credit.
func (c *conn) writeLinkFlow(l *link) error {
	p := wire.Flow{Handle: wire.Some(l.handle)}
	switch {
	case l.gone() || l.over.Load():
		return nil
	case l.producer != nil:
		p.DeliveryCount, p.Credit.Value = l.producer.credit.grant()
	default:
		p.DeliveryCount, p.Credit.Value, p.Drain = l.consumer.deliveryCount, l.consumer.credit, l.consumer.draining
	}
	p.Credit.Set = true
	return c.writeFlow(l.session, p)
}
