// Package openwire serves OpenWire, the protocol of ActiveMQ's Java client. It translates commands to
// and from the broker's core and holds no queueing logic.
//
// A command that is refused gets an exception and the connection stays open. Only a frame that cannot
// be read, a command that no client sends, or a failed login ends it.
package openwire

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

// Protocol is OpenWire. A client opens with the high byte of a small frame's size.
var Protocol = transport.Protocol{
	Name:       "openwire",
	Recognizes: func(first byte) bool { return first == 0 },
	Serve:      serve,
}

// conn is one OpenWire connection. Its fields are the reader's, unless they say otherwise.
type conn struct {
	*transport.Conn
	decoder *wire.Decoder
	outbox  *transport.Outbox[outgoing]
	// silence is how long either side may send nothing; 0 is for ever.
	silence time.Duration
	// jmsPackage is where the client's JMS exceptions are. It is fixed before the first reply.
	jmsPackage string

	id                       wire.ConnectionID
	faultTolerant, reconnect bool
	session                  *broker.Session // nil unless the client is logged in

	consumers    map[wire.ConsumerID]*consumer
	producers    map[wire.ProducerID]*producer
	lateClosed   []string // the names of the last producers to close
	transactions map[wire.TransactionID]*transaction
	temporaries  *temporaryWatch // nil unless the client's advisory consumer is open
	// refusedUnasked reports the refusal of a command that required no response.
	refusedUnasked func(error)

	writer writer // the writer's
}

// A fatalError ends the connection, after the client has been told.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func fatal(text string) error { return fatalError{errors.New(text)} }

var errBridge = fatal("this broker is mqbroker, whose network links join only other mqbrokers: an ActiveMQ network bridge cannot connect to it")

func serve(socket *transport.Conn) error {
	c := &conn{
		Conn:         socket,
		decoder:      wire.NewDecoder(socket.In, transport.MaxGreetingBytes),
		consumers:    map[wire.ConsumerID]*consumer{},
		producers:    map[wire.ProducerID]*producer{},
		transactions: map[wire.TransactionID]*transaction{},
		writer:       newWriter(),
	}
	c.decoder.ReadLarge = socket.ReadBytes
	c.outbox = transport.NewOutbox(socket, c.write)
	defer c.outbox.Close()
	c.refusedUnasked = func(err error) { c.answer(wire.Header{}, err) }
	if err := c.negotiate(); err != nil {
		return err
	}
	defer c.closeSession()
	for {
		c.Handled()
		command, err := c.decoder.Next()
		if err != nil {
			return c.endWith(err)
		}
		switch err := c.handle(command); {
		case errors.Is(err, io.EOF):
			return nil
		case transport.IsEnding(err):
			return c.endWith(err)
		case err != nil:
			c.answer(*command.Head(), err)
			if _, ends := errors.AsType[fatalError](err); ends {
				return err
			}
		}
	}
}

// endWith tells the client why its connection ends, if that is its own doing.
func (c *conn) endWith(err error) error {
	if transport.IsDropped(err) || errors.Is(err, wire.ErrMalformed) {
		c.refusedUnasked(err)
	}
	return err
}

func (c *conn) closeSession() {
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}

// handle carries out one command and arranges for its response. If it returns an error, that is the
// answer instead; io.EOF means that the client has said goodbye.
func (c *conn) handle(command wire.Command) error {
	switch command := command.(type) {
	case *wire.KeepAliveInfo:
		if command.ResponseRequired {
			c.outbox.Reply(outgoing{command: &wire.KeepAliveInfo{}}, 0)
		}
		return nil
	case *wire.ShutdownInfo:
		return io.EOF
	case *wire.BrokerInfo:
		return errBridge
	case *wire.ConnectionInfo:
		return c.connect(command)
	}
	if c.session == nil {
		if _, closing := command.(*wire.RemoveInfo); closing {
			return c.done(*command.Head(), nil) // as a client does that never logged in
		}
		// Not fatal: a failover client that is closing would reconnect, and replay its last sends, for ever.
		return errors.New("the connection is not logged in")
	}
	return c.handleInSession(command)
}

func (c *conn) handleInSession(command wire.Command) error {
	header := *command.Head()
	switch command := command.(type) {
	case *wire.Message:
		return c.send(command)
	case *wire.MessageAck:
		return c.confirm(header, c.ack(command))
	case *wire.MessagePull:
		return c.done(header, c.pull(command))
	case *wire.TransactionInfo:
		return c.transact(command)
	case *wire.SessionInfo, *wire.ConnectionControl:
		return c.done(header, nil) // a session is only a part of its consumers' and producers' ids
	case *wire.ProducerInfo:
		return c.done(header, c.addProducer(command))
	case *wire.ConsumerInfo:
		return c.addConsumer(command)
	case *wire.ConsumerControl:
		c.controlConsumer(command)
		return c.done(header, nil)
	case *wire.DestinationInfo:
		return c.confirm(header, c.changeDestination(command))
	case *wire.RemoveSubscriptionInfo:
		return c.confirm(header, c.session.DeleteDurable(command.SubscriptionName))
	case *wire.RemoveInfo:
		return c.remove(command)
	}
	return fatalError{fmt.Errorf("a client cannot send %T", command)}
}

// answer queues an exception, or a response if one was required. A broker callback may call it.
func (c *conn) answer(to wire.Header, err error) {
	switch {
	case err != nil:
		exception := c.exception(err)
		var command wire.Command = &wire.ConnectionError{Exception: exception}
		if to.ResponseRequired {
			command = &wire.ExceptionResponse{CorrelationID: to.CommandID, Exception: exception}
		}
		c.outbox.Reply(outgoing{command: command}, len(exception.Message))
	case to.ResponseRequired:
		c.outbox.Confirm(outgoing{kind: response, correlationID: to.CommandID}, 0)
	}
}

// done answers at once a command that succeeded, and returns err.
func (c *conn) done(header wire.Header, err error) error {
	if err == nil {
		c.answer(header, nil)
	}
	return err
}

// confirm is done for a command whose effect must first be durable.
func (c *conn) confirm(header wire.Header, err error) error {
	if err == nil && header.ResponseRequired {
		c.session.Confirm(func() { c.answer(header, nil) })
	}
	return err
}

// own refuses an id that another connection made.
func (c *conn) own(id wire.ConnectionID) error {
	if id != c.id {
		return fmt.Errorf("the id %q belongs to another connection", id)
	}
	return nil
}
