package openwire

import (
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

type outgoingKind uint8

const (
	anyCommand outgoingKind = iota
	response
	delivery
	temporaryNews
)

// outgoing is something to write; its kind says which fields are set.
type outgoing struct {
	kind          outgoingKind
	correlationID int32
	command       wire.Command
	consumer      *consumer
	delivery      *broker.Delivery
	watch         *temporaryWatch
}

// writer holds what the writer uses again for each frame.
type writer struct {
	encoder  wire.Encoder
	scratch  convert.Scratch
	frame    []byte
	response wire.Response
	dispatch wire.MessageDispatch
	// lastNumber is the last BrokerSequence. It starts at the time, so that the numbers which a client
	// brings from its last connection come before all of these.
	lastNumber int64
}

func newWriter() writer { return writer{lastNumber: time.Now().UnixNano()} }

func (w *writer) nextNumber() int64 {
	w.lastNumber++
	return w.lastNumber
}

func (c *conn) write(item outgoing) error {
	switch item.kind {
	case response:
		c.writer.response.CorrelationID = item.correlationID
		return c.writeCommand(&c.writer.response)
	case delivery:
		return c.writeDelivery(item.consumer, item.delivery)
	case temporaryNews:
		return c.writeNews(item.watch)
	}
	return c.writeCommand(item.command)
}

func (c *conn) writeCommand(command wire.Command) error {
	frame, err := c.writer.encoder.Append(c.writer.frame[:0], command)
	if err != nil {
		return err
	}
	return c.writeFrame(frame)
}

func (c *conn) writeFrame(frame []byte) error {
	if cap(frame) <= transport.BufferBytes {
		c.writer.frame = frame
	}
	_, err := c.Out.Write(frame)
	return err
}

func (c *conn) writeDelivery(s *consumer, d *broker.Delivery) error {
	pulled := s.pulling.Swap(false)
	m, err := c.Load(d)
	if err != nil {
		return err
	}
	if m != nil {
		id := messageID(m, d)
		id.BrokerSequence = c.writer.nextNumber()
		frame, err := c.writer.encodeDispatch(s, d, m, id)
		if err == nil {
			s.unacked.add(dispatched{s, d, id})
			return c.writeFrame(frame)
		}
		c.Log.Warn("OpenWire cannot carry a message, so it counts as rejected", "destination", m.Destination.String(), "error", err)
		c.Settle(d, broker.Rejected)
	}
	if pulled && !s.request.Browse {
		return c.writeCommand(&wire.MessageDispatch{Consumer: s.id})
	}
	return nil
}

func (w *writer) encodeDispatch(s *consumer, d *broker.Delivery, m *message.Message, id wire.MessageID) (frame []byte, err error) {
	if d.IsPresumedSeen() {
		// A client that allows no redelivery would dead-letter the whole recovered queue unread. This
		// property, which ActiveMQ sets for its own redeliveries, has it try the message first.
		m = m.Clone()
		m.SetProperty("redeliveryDelay", message.Long(0))
	}
	out := &w.dispatch
	defer func() { *out = wire.MessageDispatch{} }() // lets go of the body
	if out.Message, err = w.scratch.WireMessage(m); err != nil {
		return nil, err
	}
	out.Consumer, out.Destination, out.Redeliveries = s.id, out.Message.Destination, int32(d.Redeliveries)
	out.Message.ID, out.Message.Producer = id, id.Producer
	out.Message.Redeliveries, out.Message.FirstInGroup = out.Redeliveries, d.FirstInGroup
	return w.encoder.Append(w.frame[:0], out)
}

// messageID returns the id by which a failover client recognises, and hides, a message that it has
// consumed. Where the message's own id could come twice, because an AMQP sender chose it or the broker
// copied the message, that is only shown, and the delivery's identity stands behind it.
func messageID(m *message.Message, d *broker.Delivery) wire.MessageID {
	if m.NativeProtocol != message.AMQP && m.OriginalDestination.IsZero() {
		if id, ok := wire.ParseMessageID(m.ID); ok {
			return id
		}
	}
	scope, number := d.Identity()
	return wire.MessageID{Text: m.ID, Producer: wire.ProducerID{Connection: wire.ConnectionID(scope)}, Sequence: int64(number)}
}
