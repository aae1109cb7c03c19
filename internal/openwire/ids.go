package openwire

import (
	"strconv"
	"strings"
)

// In a field, the zero value of each type in this file stands for null.

// DestinationKind is the type byte of a destination.
type DestinationKind byte

// The kinds of destination.
const (
	Queue DestinationKind = 100 + iota
	Topic
	TempQueue
	TempTopic
)

// Destination names a queue or topic, with no scheme. A composite has commas in its name.
type Destination struct {
	Kind DestinationKind
	Name string
}

func (c *coder) destination(d *Destination) {
	kind := c.nested(d.Kind != 0, byte(d.Kind), byte(Queue), byte(TempTopic))
	if kind == kindNull {
		return
	}
	if c.reading {
		d.Kind = DestinationKind(kind)
	}
	c.name(&d.Name)
}

// BrokerID names a broker.
type BrokerID string

func (*BrokerID) kind() byte       { return kindBrokerID }
func (id *BrokerID) code(c *coder) { c.name((*string)(id)) }

// ConnectionID is chosen by the client, which keeps it when it fails over.
type ConnectionID string

func (*ConnectionID) kind() byte       { return kindConnectionID }
func (id *ConnectionID) code(c *coder) { c.name((*string)(id)) }

func (c *coder) connectionID(id *ConnectionID) {
	if c.holds(*id != "", kindConnectionID) {
		id.code(c)
	}
}

// SessionID names a JMS session.
type SessionID struct {
	Connection ConnectionID
	Value      int64
}

func (*SessionID) kind() byte { return kindSessionID }

func (id *SessionID) code(c *coder) {
	id.Connection.code(c)
	c.int64(&id.Value)
}

// ConsumerID names a consumer.
type ConsumerID struct {
	Connection     ConnectionID
	Session, Value int64
}

func (*ConsumerID) kind() byte { return kindConsumerID }

func (id *ConsumerID) code(c *coder) {
	id.Connection.code(c)
	c.int64(&id.Session)
	c.int64(&id.Value)
}

func (c *coder) consumerID(id *ConsumerID) {
	if c.holds(id.Connection != "", kindConsumerID) {
		id.code(c)
	}
}

// ProducerID names a producer.
type ProducerID struct {
	Connection     ConnectionID
	Session, Value int64
}

func (*ProducerID) kind() byte { return kindProducerID }

func (id *ProducerID) code(c *coder) {
	id.Connection.code(c)
	c.int64(&id.Value) // the reverse of a consumer's order
	c.int64(&id.Session)
}

func (c *coder) producerID(id *ProducerID) {
	if c.holds(id.Connection != "", kindProducerID) {
		id.code(c)
	}
}

func (id ProducerID) String() string { return string(id.append(nil)) }

func (id ProducerID) append(out []byte) []byte {
	out = strconv.AppendInt(append(append(out, id.Connection...), ':'), id.Session, 10)
	return strconv.AppendInt(append(out, ':'), id.Value, 10)
}

// MessageID names a message. Clients compare ids by Producer and Sequence alone.
type MessageID struct {
	// Text, if set, is what applications see: the id of a message that came over another protocol.
	Text     string
	Producer ProducerID
	Sequence int64
	// BrokerSequence is set by the broker.
	BrokerSequence int64
}

func (c *coder) messageID(id *MessageID) {
	if c.holds(*id != MessageID{}, kindMessageID) {
		c.string(&id.Text)
		c.producerID(&id.Producer)
		c.int64(&id.Sequence)
		c.int64(&id.BrokerSequence)
	}
}

// String returns the JMSMessageID.
func (id MessageID) String() string {
	if id.Text != "" {
		return id.Text
	}
	var room [128]byte
	return string(strconv.AppendInt(append(id.Producer.append(room[:0]), ':'), id.Sequence, 10))
}

// ParseMessageID is the reverse of String for an id with no Text.
func ParseMessageID(text string) (id MessageID, ok bool) {
	for _, number := range [...]*int64{&id.Sequence, &id.Producer.Value, &id.Producer.Session} {
		colon := strings.LastIndexByte(text, ':')
		var err error
		if *number, err = strconv.ParseInt(text[colon+1:], 10, 64); err != nil || colon < 1 {
			return MessageID{}, false
		}
		text = text[:colon]
	}
	id.Producer.Connection = ConnectionID(text)
	return id, true
}

// TransactionID names a local transaction. Of an XA transaction it says only that it is one.
type TransactionID struct {
	Connection ConnectionID
	Value      int64
	XA         bool
}

// IsZero reports whether id names no transaction.
func (id TransactionID) IsZero() bool { return id == TransactionID{} }

func (c *coder) transactionID(id *TransactionID) {
	kind := byte(kindLocalTransactionID)
	if id.XA {
		kind = kindXATransactionID
	}
	switch c.nested(!id.IsZero(), kind, kindLocalTransactionID, kindXATransactionID) {
	case kindLocalTransactionID:
		c.int64(&id.Value)
		c.connectionID(&id.Connection)
	case kindXATransactionID:
		var global, branch []byte
		c.unusedBytes(4) // the format
		c.bytes(&global)
		c.bytes(&branch)
		if c.reading {
			id.XA = true
		}
	}
}
