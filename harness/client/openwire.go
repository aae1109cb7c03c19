package client

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// OpenWire is ActiveMQ's own protocol. Every request asks for a response.
var OpenWire Protocol = openwire{}

const defaultJMSPriority = 4

type openwire struct{}

func (openwire) Name() string { return "openwire" }
func (openwire) Port() int    { return 61616 }

func (openwire) handshake(socket net.Conn, options Options) (Conn, error) {
	client, err := wire.Connect(socket, wire.Options{
		User: options.User, Password: options.Password, ClientID: options.ClientID,
		Timeout: options.Timeout, PatientSends: true, // The exchange times them.
	})
	if exception, ok := errors.AsType[wire.Exception](err); ok && exception.IsSecurity() {
		return nil, fmt.Errorf("%w: %w", ErrLogin, err)
	}
	if err != nil {
		return nil, err
	}
	c := &openwireConn{newExchange(socket, options), client}
	c.run(func() error {
		<-client.Done()
		if errors.Is(client.Err(), wire.ErrTimeout) {
			return c.timedOut()
		}
		return fmt.Errorf("connection lost: %w", client.Err())
	})
	return c, nil
}

type openwireConn struct {
	*exchange
	client *wire.Client
}

// request leaves it to the exchange to answer for a connection that has ended.
func (c *openwireConn) request(isSend bool, done func(error), start func(reply func(error)) error) error {
	return c.begin(isSend, done, func(number uint64) error {
		if number == unanswered {
			return start(nil)
		}
		return start(func(err error) {
			exception, answered := errors.AsType[wire.Exception](err)
			switch {
			case exception.IsResourceLimit() || exception.IsSecurity():
				c.answer(number, fmt.Errorf("%w: %w", ErrRefused, err))
			case answered || err == nil:
				c.answer(number, err)
			}
		})
	})
}

func (c *openwireConn) Send(to Destination, message Message, done func(error)) error {
	return openwireTransaction{conn: c}.Send(to, message, done)
}

func (*openwireConn) ConfirmsAcks() bool { return true }

func (c *openwireConn) Ack(delivery Delivery, done func(error)) error {
	return openwireTransaction{conn: c}.Ack(delivery, done)
}

func (c *openwireConn) Reject(delivery Delivery, done func(error)) error {
	return c.request(false, done, func(reply func(error)) error {
		return c.client.Poison(delivery.openwire, "rejected by the harness", reply)
	})
}

func (c *openwireConn) Subscribe(from Destination, prefetch int, deliver func(Delivery), done func(error)) error {
	return c.Open(Subscription{From: from, Prefetch: prefetch}, deliver, done)
}

// Open stands in for AutoAck, which OpenWire lacks, by acknowledging on arrival.
func (c *openwireConn) Open(s Subscription, deliver func(Delivery), done func(error)) error {
	info := wire.ConsumerInfo{
		Destination: openwireDestination(s.From), Prefetch: int32(s.Prefetch), Selector: s.Selector, SubscriptionName: s.Durable,
	}
	arrived := func(d *wire.Delivery) {
		delivery, err := openwireDelivery(d)
		if err != nil {
			c.end(err)
			return
		}
		c.call(func() { deliver(delivery) })
		if s.AutoAck {
			_ = c.client.Ack(d, nil) // Fails only if the connection has ended.
		}
	}
	return c.request(false, done, func(reply func(error)) error { return c.client.Subscribe(info, arrived, reply) })
}

func (*openwireConn) DeadLetterQueues() []Destination { return activeMQDeadLetterQueues }

func (*openwireConn) TransactsAcks() bool { return true }

func (c *openwireConn) Begin(done func(error)) (Transaction, error) {
	tx := openwireTransaction{conn: c}
	err := c.request(false, done, func(reply func(error)) (err error) {
		tx.id, err = c.client.Begin(reply)
		return err
	})
	return tx, err
}

// An openwireTransaction with no id stands for no transaction.
type openwireTransaction struct {
	conn *openwireConn
	id   wire.TransactionID
}

func (tx openwireTransaction) Send(to Destination, message Message, done func(error)) error {
	m, err := openwireMessage(message)
	if err != nil {
		return err
	}
	m.Destination, m.Transaction = openwireDestination(to), tx.id
	return tx.conn.request(true, done, func(reply func(error)) error { return tx.conn.client.Send(m, reply) })
}

func (tx openwireTransaction) Ack(delivery Delivery, done func(error)) error {
	return tx.conn.request(false, done, func(reply func(error)) error { return tx.conn.client.AckIn(tx.id, delivery.openwire, reply) })
}

func (tx openwireTransaction) Commit(done func(error)) error {
	return tx.conn.request(false, done, func(reply func(error)) error { return tx.conn.client.Commit(tx.id, reply) })
}

func (tx openwireTransaction) Rollback(done func(error)) error {
	return tx.conn.request(false, done, func(reply func(error)) error { return tx.conn.client.Rollback(tx.id, reply) })
}

func openwireDestination(d Destination) wire.Destination {
	if d.Kind == Topic {
		return wire.Destination{Kind: wire.Topic, Name: d.Name}
	}
	return wire.Destination{Kind: wire.Queue, Name: d.Name}
}

func openwireMessage(message Message) (m *wire.Message, err error) {
	now := time.Now()
	m = &wire.Message{
		Type: wire.BytesMessage, Persistent: message.Persistent, Timestamp: now.UnixMilli(),
		Priority: *cmp.Or(message.Priority, new(uint8(defaultJMSPriority))),
	}
	if message.Text {
		m.Type = wire.TextMessage
	}
	if message.TTL > 0 {
		m.Expiration = now.Add(message.TTL).UnixMilli()
	}
	properties := make([]wire.Entry, 0, len(message.Properties))
	for name, value := range message.Properties {
		properties = append(properties, wire.Entry{Name: name, Value: wire.Value{Type: wire.String, Text: value}})
	}
	if m.Properties, err = wire.AppendMap(nil, properties); err != nil {
		return nil, err
	}
	return m, m.SetBody(wire.Body{Data: message.Body}, nil)
}

func openwireDelivery(d *wire.Delivery) (Delivery, error) {
	entries, badProperties := wire.DecodeMap(nil, d.Properties)
	body, badBody := d.Body(wire.MaxClientFrameBytes)
	properties := make(map[string]string, len(entries))
	for _, entry := range entries {
		properties[entry.Name] = entry.Value.String()
	}
	return Delivery{
		Persistent: d.Persistent, Properties: properties, Body: body.Data,
		Redelivered: d.Redeliveries > 0,
		openwire:    d,
	}, cmp.Or(badProperties, badBody)
}
