package stomp

import (
	"bytes"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

type outgoingKind uint8

const (
	heartBeat outgoingKind = iota
	connectedFrame
	receiptFrame
	errorFrame
	messageFrame
	browseEnd
)

// outgoing is something to write; its kind says which fields are set.
type outgoing struct {
	kind         outgoingKind
	receipt      string
	err          error
	greeting     *greeting
	subscription *subscription
	delivery     *broker.Delivery
}

type greeting struct {
	version version
	headers []header
}

func (c *conn) write(item outgoing) error {
	e := c.encoder
	switch item.kind {
	case heartBeat:
		return c.Out.WriteByte('\n')
	case connectedFrame:
		e.begin("CONNECTED") // has no escapes in any version
		for _, h := range item.greeting.headers {
			e.header(h.name, h.value)
		}
		c.encoder.version = item.greeting.version
	case receiptFrame:
		e.begin("RECEIPT")
		e.header("receipt-id", item.receipt)
	case errorFrame:
		text := item.err.Error()
		e.begin("ERROR")
		e.header("message", text)
		e.optional("receipt-id", item.receipt)
		e.header("content-type", "text/plain")
		return e.end([]byte(strings.ReplaceAll(text, "\x00", "\uFFFD")))
	case messageFrame:
		return c.writeDelivery(item.subscription, item.delivery)
	case browseEnd:
		e.begin("MESSAGE")
		e.optional("subscription", item.subscription.id)
		e.header("destination", item.subscription.address)
		e.header("message-id", "0")
		e.header("browser", "end")
	}
	return e.end(nil)
}

func (c *conn) writeDelivery(s *subscription, d *broker.Delivery) error {
	m, err := c.Load(d)
	if m == nil {
		return err
	}
	e := c.encoder
	var number uint64
	if s.mode == autoAck {
		// At most once, by the client's choice: consumed as it is written.
		if !c.Settle(d, broker.Accepted) {
			return nil
		}
	} else {
		record := sent{subscription: s, delivery: d}
		if e.version != v12 {
			record.messageID = strings.Clone(m.ID)
		}
		if number = c.unacked.add(record); number == 0 {
			return nil
		}
	}

	e.begin("MESSAGE")
	e.optional("subscription", s.id)
	if number != 0 && e.version == v12 {
		e.number("ack", int64(number))
	}
	if d.Redeliveries > 0 {
		e.header("redelivered", "true")
		e.number("JMSXDeliveryCount", int64(d.Redeliveries)+1)
	}
	if d.FirstInGroup {
		e.header("JMSXGroupFirstForConsumer", "true")
	}
	c.writeHeaders(m)
	return c.writeBody(m)
}

func (c *conn) writeHeaders(m *message.Message) {
	e := c.encoder
	e.header("destination", c.addresses.format(m.Destination))
	e.header("message-id", m.ID)
	e.number("expires", m.Expiration)
	e.number("priority", int64(m.Priority))
	e.number("timestamp", m.Timestamp)
	if m.Persistent {
		e.header("persistent", "true")
	}
	e.optional("correlation-id", m.CorrelationID)
	e.optional("reply-to", c.addresses.format(m.ReplyTo))
	e.optional("type", m.Type)
	e.optional("original-destination", c.addresses.format(m.OriginalDestination))
	e.optional("JMSXUserID", m.UserID)
	e.optional("JMSXGroupID", m.GroupID)
	if m.GroupSequence != 0 {
		e.number("JMSXGroupSeq", int64(m.GroupSequence))
	}
	for _, p := range m.Properties {
		if p.Name != "" && !isReserved(p.Name) && p.Value.Type() != message.NullType {
			e.header(p.Name, p.Value.String())
		}
	}
}

// writeBody is the reverse of setBody. It names the type only where the frame does not show it.
func (c *conn) writeBody(m *message.Message) error {
	e, body := c.encoder, m.Body
	switch m.BodyKind {
	case message.NoBody:
		return e.end(nil)
	case message.TextBody:
		if bytes.IndexByte(body, 0) < 0 {
			return e.end(body)
		}
	case message.MapBody, message.StreamBody:
		body = m.BodyJSON()
	}
	if m.BodyKind != message.BytesBody {
		e.header("amq-msg-type", bodyKindNames[m.BodyKind])
	}
	e.number("content-length", int64(len(body)))
	return e.end(body)
}
