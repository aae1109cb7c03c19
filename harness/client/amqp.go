package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	goamqp "github.com/Azure/go-amqp"
)

// AMQP is AMQP 1.0, on go-amqp, which has no transactions.
//
// Only mqbroker replies to an acknowledgement, so with any other broker each
// ends in [ErrUnconfirmed].
var AMQP Protocol = amqp{}

type amqp struct{}

func (amqp) Name() string { return "amqp" }
func (amqp) Port() int    { return 5672 }

// The library gets no deadline from us: it would make one the socket's, or leave
// a message half sent. The exchange keeps the time, and closes the socket.
var noDeadline = context.Background()

func (amqp) handshake(socket net.Conn, options Options) (Conn, error) {
	sasl := goamqp.SASLTypeAnonymous()
	if options.User != "" {
		sasl = goamqp.SASLTypePlain(options.User, options.Password)
	}
	conn, err := goamqp.NewConn(noDeadline, &batchedSocket{Conn: socket}, &goamqp.ConnOptions{
		ContainerID: options.ClientID, SASLType: sasl, IdleTimeout: options.Timeout,
	})
	if err != nil {
		return nil, amqpHandshakeError(err)
	}
	// A broker that refuses the connection opens it first, so this is where that shows.
	session, err := conn.NewSession(noDeadline, nil)
	if err != nil {
		conn.Close()
		return nil, amqpHandshakeError(err)
	}
	c := &amqpConn{
		exchange: newExchange(socket, options), conn: conn, session: session,
		dialect: findAMQPDialect(conn.Properties()), senders: map[Destination]*amqpSender{},
		management: managementClient{session: session, declared: options.Declared},
	}
	c.run(c.awaitEnd)
	return c, nil
}

func amqpHandshakeError(err error) error {
	var closed *goamqp.ConnError
	denied := errors.As(err, &closed) && closed.RemoteErr != nil && closed.RemoteErr.Condition == goamqp.ErrCondUnauthorizedAccess
	switch {
	case denied, strings.Contains(err.Error(), "auth failed with code 0x1"): // SASL's outcome "auth" has no type.
		return fmt.Errorf("%w: %w", ErrLogin, err)
	case strings.Contains(err.Error(), "protocol version 0.9.1"):
		return rejection{errors.New("the broker speaks AMQP 0-9-1 here, whose scheme is amqp091, and not AMQP 1.0")}
	case isIdleTimeout(err):
		return ErrTimeout
	}
	return err
}

// isIdleTimeout goes by the text, since the library's errors hide their cause.
func isIdleTimeout(err error) bool {
	return err != nil && strings.Contains(err.Error(), os.ErrDeadlineExceeded.Error())
}

// amqpRefusal describes the broker's answer to one request, and marks it if it is a refusal.
func amqpRefusal(answer *goamqp.Error) error {
	if answer == nil {
		return errors.New("rejected with no reason")
	}
	err := fmt.Errorf("%s: %s", answer.Condition, answer.Description)
	if answer.Condition == goamqp.ErrCondResourceLimitExceeded || answer.Condition == goamqp.ErrCondUnauthorizedAccess {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}

func toAMQP(m Message) *goamqp.Message {
	message := goamqp.NewMessage(m.Body)
	if m.Text {
		message.Data, message.Value = nil, string(m.Body)
	}
	message.Header = &goamqp.MessageHeader{Durable: m.Persistent, TTL: m.TTL, Priority: *cmp.Or(m.Priority, new(uint8(defaultJMSPriority)))}
	message.ApplicationProperties = make(map[string]any, len(m.Properties))
	for name, value := range m.Properties {
		message.ApplicationProperties[name] = value
	}
	return message
}

func fromAMQP(message *goamqp.Message, dialect amqpDialect) Delivery {
	d := Delivery{Properties: make(map[string]string, len(message.ApplicationProperties))}
	if header := message.Header; header != nil {
		d.Persistent, d.Redelivered = header.Durable, header.DeliveryCount > 0 || dialect.usesFirstAcquirer && !header.FirstAcquirer
	}
	for name, value := range message.ApplicationProperties {
		d.Properties[name] = fmt.Sprint(value)
	}
	for key, value := range message.Annotations {
		name, _ := key.(string)
		if _, marksExpiry := expiryMarkers[name]; marksExpiry {
			d.Properties[name] = fmt.Sprint(value)
		}
	}
	for _, section := range message.Data {
		d.Body = append(d.Body, section...)
	}
	switch value := message.Value.(type) {
	case string:
		d.Body = []byte(value)
	case []byte:
		d.Body = value
	}
	return d
}
