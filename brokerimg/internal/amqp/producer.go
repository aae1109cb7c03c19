package amqp

import (
	"errors"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/mapping"
	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// maxPartialMessages bounds the unfinished messages of a connection in each direction, in messages of
// the largest size.
const maxPartialMessages = 2

// producer is a link on which the client sends. Its fields are the reader's, but for the credit.
type producer struct {
	destination message.Destination // zero for the anonymous relay
	coordinator bool
	credit      credit
	sender      broker.Sender
	grant       outgoing // tops up the credit
	// These hear of messages that the client has settled. concluded does what the other two do.
	tried              func()
	refused, concluded func(error)

	receiving bool // a message has started and not ended
	current   arrival
	partial   []byte
}

// arrival is what the transfer frames of one message say about it.
type arrival struct {
	id      uint32
	format  uint32
	settled bool
	state   wire.State
}

func (c *conn) attachProducer(l *link, own *wire.Attach, deliveryCount uint32) (err error) {
	p := &producer{credit: credit{deliveryCount: deliveryCount, owed: uint32(c.Limits.ProducerCredit)}}
	if own.Target == nil {
		own.Target = &wire.Terminus{}
	}
	if p.coordinator = own.Target.Coordinator; p.coordinator {
		own.Target.Capabilities = coordinatorCapabilities
	} else if p.destination, err = c.resolve(l, own.Target); err != nil {
		return err
	}
	if own.Target.Address != "" {
		if err := c.core.CheckDestination(p.destination); err != nil {
			return err
		}
	}
	p.grant = task(func() error { return c.writeLinkFlow(l) })
	p.tried = func() { c.refund(p) }
	p.refused = func(err error) { c.refuseSettled(l, err) }
	p.concluded = func(err error) {
		p.refused(err)
		p.tried()
	}
	l.producer = p
	own.ReceiverMode, own.MaxMessageBytes = wire.SettleFirst, uint64(c.Limits.MaxMessageBytes)
	c.answerAttach(l, own)
	c.answer(p.grant.task)
	return nil
}

func (c *conn) endProducer(l *link) {
	p := l.producer
	if p.receiving {
		c.doom(p.current.state, errLinkEnded)
	}
	c.finishMessage(p)
	if !c.closing { // A client that has closed wants no verdicts, and the session drops what waits.
		c.core.Withdraw(&p.sender)
	}
	if p.coordinator {
		c.rollBackAll(l)
	}
}

var errLinkEnded = wire.Errorf(wire.IllegalState, "a link ended before it had taken all of a message")

func (c *conn) finishMessage(p *producer) {
	c.partialBytes -= len(p.partial)
	c.partialRoom -= cap(p.partial)
	p.receiving, p.partial = false, nil
}

func (c *conn) transfer(s *session, d *wire.Decoder) error {
	var t wire.Transfer
	if t.Decode(d); d.Err() != nil {
		return d.Err()
	}
	s.nextIncomingID.Add(1)
	l, err := s.findLink(t.Handle)
	switch {
	case err != nil:
		return err
	case l == nil:
		c.doom(t.State, errLinkEnded)
		return nil
	case l.clientRole != wire.Sender:
		return wire.Errorf(wire.IllegalState, "handle %d receives, and cannot transfer", t.Handle)
	case l.over.Load():
		c.doom(t.State, errLinkEnded)
		c.endLink(l, true)
		return nil
	case !l.producer.receiving && !t.DeliveryID.Set:
		return wire.Errorf(wire.InvalidField, "the first transfer of a message has no delivery-id")
	case l.producer.receiving && t.DeliveryID.Or(l.producer.current.id) != l.producer.current.id:
		return wire.Errorf(wire.InvalidField, "delivery %d starts before delivery %d has ended", t.DeliveryID.Value, l.producer.current.id)
	}
	if err := c.receive(l, &t, d.Rest()); err != nil {
		if _, own := errors.AsType[*wire.Error](err); !own {
			return err
		}
		c.doom(t.State, err)
		c.abort(l, err)
	}
	return nil
}

// receive takes one frame of a message. A *wire.Error ends the link, and any other the connection.
func (c *conn) receive(l *link, t *wire.Transfer, payload []byte) error {
	p := l.producer
	if !p.receiving {
		ok, grant := p.credit.spend()
		if !ok {
			return wire.Errorf(wire.TransferLimitExceeded, "the link has no credit")
		}
		if grant {
			c.outbox.Push(p.grant)
		}
		p.receiving, p.current = true, arrival{id: t.DeliveryID.Value, format: t.Format}
	}
	p.current.settled = p.current.settled || t.Settled
	if t.State.Transactional {
		p.current.state = t.State
	}
	switch limit := c.Limits.MaxMessageBytes; {
	case t.Aborted:
		c.finishMessage(p)
		c.refund(p)
		return nil
	case len(p.partial)+len(payload) > limit:
		return wire.Errorf(wire.MessageSizeExceeded, "the message is larger than the limit of %d bytes", limit)
	case t.More && c.partialBytes+len(payload) > maxPartialMessages*limit:
		return wire.Errorf(wire.ResourceLimitExceeded, "the connection's unfinished messages are over their limit of %d bytes", maxPartialMessages*limit)
	}
	if t.More || p.partial != nil {
		longer, err := c.Append(p.partial, payload)
		if err != nil {
			return err
		}
		c.partialBytes += len(payload)
		c.partialRoom += cap(longer) - cap(p.partial)
		p.partial, payload = longer, longer
	}
	if t.More {
		return nil
	}
	c.finishMessage(p)
	if p.coordinator {
		return c.coordinate(l, p.current, payload)
	}
	c.send(l, p.current, payload)
	return nil
}

func (c *conn) send(l *link, a arrival, encoded []byte) {
	p := l.producer
	tx, err := c.transactionOf(a.state)
	var m *message.Message
	if err == nil {
		m, err = p.decode(a.format, encoded)
	}
	done := p.concluded
	if !a.settled {
		done = c.verdictOn(l, a.id, tx)
	}
	switch {
	case err != nil:
		c.doom(a.state, err)
		done(err)
	case a.settled && tx == nil:
		c.core.SendWith(m, broker.SendOptions{Posted: true, Tried: p.tried}, p.refused)
	default:
		c.core.SendWith(m, broker.SendOptions{Transaction: tx.inCore(), Sender: &p.sender}, done)
	}
}

func (p *producer) decode(format uint32, encoded []byte) (*message.Message, error) {
	if format != 0 {
		return nil, wire.Errorf(wire.NotImplemented, "message format %#x is not supported", format)
	}
	m, err := mapping.Decode(encoded, p.destination, time.Now().UnixMilli())
	if err == nil && m.Destination.IsZero() {
		return nil, wire.Errorf(wire.Failed, "Missing to field for message sent to an anonymous producer")
	}
	return m, err
}

// verdictOn returns the callback that accepts or rejects a transfer.
func (c *conn) verdictOn(l *link, id uint32, tx *transaction) func(error) {
	return func(refusal error) {
		if verdict := (outgoing{link: l, first: id, last: id, tx: tx, refusal: refusal}); refusal != nil {
			c.outbox.Reply(verdict, len(refusal.Error()))
		} else if !c.outbox.Extend(verdict.join) {
			c.outbox.Confirm(verdict, 0)
		}
		c.refund(l.producer)
	}
}

// refuseSettled reports a refusal in the only way that a settled message leaves: it ends the link. A
// reply to a requester that has left is not worth that, nor is the client's own rollback.
func (c *conn) refuseSettled(l *link, refusal error) {
	code := broker.CodeOf(refusal)
	if refusal != nil && code != broker.NotFound && code != broker.RolledBack && !l.over.Swap(true) {
		c.outbox.Push(task(func() error {
			// The client may take the link's error for the verdict on every send that has had none.
			c.core.Withdraw(&l.producer.sender)
			c.answer(func() error { return c.writeDetach(l, true, toError(refusal)) })
			c.FlushLater()
			return nil
		}))
	}
}

func (c *conn) refund(p *producer) {
	if p.credit.refund() {
		c.outbox.Push(p.grant)
	}
}
