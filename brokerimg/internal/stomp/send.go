package stomp

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

func (c *conn) send(f *frame) error {
	tx, err := c.transactionOf(f)
	if err != nil {
		return err
	}
	m, err := c.toMessage(f)
	if err != nil {
		return tx.doom(err)
	}
	var core *broker.Transaction
	if tx != nil {
		core = tx.Transaction
	}
	if receipt := f.get("receipt"); receipt != "" {
		c.session.Send(m, core, func(err error) { c.answer(receipt, err) })
	} else {
		c.session.Post(m, core, c.refusedUnasked)
	}
	return nil
}

func (c *conn) toMessage(f *frame) (*message.Message, error) {
	// Unlike in ActiveMQ, a message is persistent unless it says otherwise.
	m := &message.Message{Persistent: true, Priority: message.DefaultPriority}
	for i, h := range f.headers {
		if slices.ContainsFunc(f.headers[:i], func(earlier header) bool { return earlier.name == h.name }) {
			continue
		}
		if err := c.applyHeader(m, h); err != nil {
			return nil, err
		}
	}
	if m.Destination.IsZero() {
		return nil, errors.New("SEND received without a Destination specified!") //nolint:staticcheck // ActiveMQ's wording
	}
	return m, c.setBody(m, f)
}

func (c *conn) applyHeader(m *message.Message, h header) (err error) {
	var number int64
	switch h.name {
	case "destination":
		m.Destination, err = c.addresses.parse(h.value, c.session)
	case "reply-to", "JMSReplyTo":
		if !hasPrefix(h.value) {
			m.SetProperty(h.name, message.String(h.value))
			break
		}
		m.ReplyTo, err = c.addresses.parse(h.value, c.session)
	case "persistent":
		m.Persistent = !strings.EqualFold(strings.TrimSpace(h.value), "false")
	case "JMSDeliveryMode":
		m.Persistent = h.value != "NON_PERSISTENT" && h.value != "1"
	case "priority", "JMSPriority":
		number, err = h.number(64)
		m.Priority = uint8(min(max(number, 0), message.MaxPriority))
	case "expires", "JMSExpiration":
		m.Expiration, err = h.number(64)
	case "timestamp", "JMSTimestamp":
		m.Timestamp, err = h.number(64)
	case "correlation-id", "JMSCorrelationID":
		m.CorrelationID = h.value
	case "type", "JMSType":
		m.Type = h.value
	case "JMSXGroupID":
		m.GroupID = h.value
	case "JMSXGroupSeq":
		number, err = h.number(32)
		m.GroupSequence = int32(number)
	default:
		if !isReserved(h.name) {
			m.Properties = append(m.Properties, message.Property{Name: h.name, Value: message.String(h.value)})
		}
	}
	return err
}

func (h header) number(bits int) (int64, error) {
	number, err := strconv.ParseInt(strings.TrimSpace(h.value), 10, bits)
	if err != nil {
		return 0, fmt.Errorf("header %s must be a %d-bit whole number, not %.64q", h.name, bits, h.value)
	}
	return number, nil
}

// isReserved reports whether a header belongs to the protocol or the broker. No property may pose as
// one, in either direction.
func isReserved(name string) bool {
	switch name {
	case "destination", "receipt", "transaction", "content-length", "amq-msg-type", "message-id", "subscription", "ack",
		"redelivered", "original-destination", "browser", "persistent", "priority", "expires", "timestamp",
		"JMSXUserID", "JMSRedelivered", "JMSXDeliveryCount", "JMSXGroupFirstForConsumer":
		return true
	}
	return false
}

// bodyKindNames are the values of the amq-msg-type header.
var bodyKindNames = [...]string{
	message.TextBody: "text", message.BytesBody: "bytes", message.MapBody: "map",
	message.StreamBody: "stream", message.ObjectBody: "object",
}

// setBody follows ActiveMQ: a body with a content-length is bytes, and one without is text.
func (c *conn) setBody(m *message.Message, f *frame) error {
	m.Body = f.body
	name := strings.ToLower(f.get("amq-msg-type"))
	if name == "" {
		m.BodyKind = message.BytesBody
		if _, sized := f.lookup("content-length"); !sized && utf8.Valid(f.body) {
			m.BodyKind = message.TextBody
		}
		return nil
	}
	kind := slices.Index(bodyKindNames[:], name)
	if kind < 0 {
		return fmt.Errorf("Unsupported message type '%.64s'", name) //nolint:staticcheck // ActiveMQ's wording
	}
	switch m.BodyKind = message.BodyKind(kind); m.BodyKind {
	case message.TextBody:
		if !utf8.Valid(f.body) {
			return errors.New("the body of a text message must be UTF-8")
		}
	case message.MapBody:
		return c.setJSONBody(m, message.MapType, "a map message must be a JSON object")
	case message.StreamBody:
		return c.setJSONBody(m, message.ListType, "a stream message must be a JSON array")
	}
	return nil
}

func (c *conn) setJSONBody(m *message.Message, want message.Type, rule string) error {
	if err := c.ReserveValues(len(m.Body)); err != nil {
		return err
	}
	value, err := message.ParseJSON(m.Body)
	switch {
	case err != nil:
		return fmt.Errorf("the body of %s: %w", rule, err)
	case value.Type() != want:
		return fmt.Errorf("the body of %s", rule)
	}
	m.Body = value.Bytes()
	return nil
}
