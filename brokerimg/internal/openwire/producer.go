package openwire

import (
	"errors"
	"fmt"
	"io"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/openwire/convert"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

const (
	// MaxProducers bounds the open producers of one connection.
	MaxProducers = 10_000
	// maxLateClosed is how many closed producers of a connection may still have their sends repeated.
	maxLateClosed = 256
)

type producer struct {
	name     string
	windowed bool
}

func (c *conn) addProducer(info *wire.ProducerInfo) error {
	if err := c.own(info.ID.Connection); err != nil {
		return err
	}
	if len(c.producers) >= MaxProducers {
		return &broker.Error{Code: broker.NoRoom, Text: fmt.Sprintf("the connection has its limit of %d producers", MaxProducers)}
	}
	// After a failover, the owner of a temporary destination may be yet to make it again.
	if d := convert.Destination(info.Destination); !d.IsZero() && !d.Kind.IsTemporary() {
		if err := c.session.CheckDestination(d); err != nil {
			return err
		}
	}
	c.producers[info.ID] = &producer{name: info.ID.String(), windowed: info.WindowBytes > 0}
	return nil
}

func (c *conn) closeProducer(id wire.ProducerID) {
	if p := c.producers[id]; p != nil && c.faultTolerant {
		c.lateClosed = append(c.lateClosed, p.name)
		c.forgetProducers(maxLateClosed)
	}
	delete(c.producers, id)
}

func (c *conn) forgetProducers(keep int) {
	for ; len(c.lateClosed) > keep; c.lateClosed = c.lateClosed[1:] {
		c.session.ForgetProducer(c.lateClosed[0])
	}
}

func (c *conn) send(sent *wire.Message) error {
	p := c.producers[sent.Producer]
	if p == nil { // a failover client may repeat what a closed one sent
		p = &producer{name: sent.Producer.String()}
	}
	header := sent.Header
	options, done := broker.SendOptions{Posted: !header.ResponseRequired}, c.refusedUnasked
	switch {
	case header.ResponseRequired:
		done = func(err error) { c.answer(header, err) }
	case p.windowed:
		reopen := c.windowReopener(sent)
		options.Tried, done = reopen, func(err error) {
			c.refusedUnasked(err)
			reopen()
		}
	}
	if c.faultTolerant {
		options.Producer, options.Number = p.name, uint64(sent.ID.Sequence)
	}
	tx, err := c.transactionOf(sent.Transaction)
	if err == nil {
		err = c.submit(sent, tx, options, done)
	}
	if transport.IsEnding(err) {
		return err
	}
	if err != nil {
		done(tx.doom(err))
	}
	return nil
}

func (c *conn) submit(sent *wire.Message, tx *transaction, options broker.SendOptions, done func(error)) error {
	if err := c.own(sent.Producer.Connection); err != nil {
		return err
	}
	// An id that a client could choose freely could have another's message taken for a duplicate.
	sent.ID.Text, sent.ID.Producer = "", sent.Producer
	m, err := c.toMessage(sent)
	if err != nil {
		return err
	}
	if tx != nil {
		options.Transaction = tx.Transaction
	}
	c.session.SendWith(m, options, done)
	return nil
}

func (c *conn) toMessage(sent *wire.Message) (*message.Message, error) {
	limit := c.Limits.MaxMessageBytes
	switch size := len(sent.Content) + len(sent.Properties); {
	case size > limit:
		return nil, fmt.Errorf("a message of %d bytes is larger than the limit of %d", size, limit)
	case len(sent.Properties) > message.MaxHeaderBytes:
		return nil, fmt.Errorf("the properties are over their limit of %d bytes", message.MaxHeaderBytes)
	}
	if err := c.inflate(sent); err != nil {
		return nil, err
	}
	valueBytes := len(sent.Properties)
	if sent.Type == wire.MapMessage || sent.Type == wire.StreamMessage {
		valueBytes += len(sent.Content)
	}
	if err := c.ReserveValues(valueBytes); err != nil {
		return nil, err
	}
	m, err := convert.Message(sent, limit)
	if err == nil && len(m.Properties) > message.MaxProperties {
		return nil, fmt.Errorf("the message has more than %d properties", message.MaxProperties)
	}
	return m, err
}

// inflate measures a large body first, so that one which is too large costs no memory.
func (c *conn) inflate(sent *wire.Message) error {
	err := sent.Inflate(min(transport.BufferBytes, c.Limits.MaxMessageBytes))
	if !errors.Is(err, wire.ErrInflated) {
		return err
	}
	size, err := sent.InflateTo(io.Discard, c.Limits.MaxMessageBytes)
	if err == nil {
		err = c.Reserve(size)
	}
	if err == nil {
		err = sent.Inflate(size)
	}
	return err
}

// windowReopener returns a function that gives the message's bytes back to its producer's window, once.
// Until then the window holds the producer back, which is its flow control.
func (c *conn) windowReopener(sent *wire.Message) func() {
	ack := &wire.ProducerAck{Producer: sent.Producer, Bytes: sent.WindowBytes()}
	return func() {
		if ack != nil {
			c.outbox.Reply(outgoing{command: ack}, 0)
			ack = nil
		}
	}
}
