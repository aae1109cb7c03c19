// Package stomp serves STOMP 1.0, 1.1 and 1.2 as ActiveMQ does. It translates frames to and from the
// broker's core and holds no queueing logic.
//
// As in ActiveMQ, and unlike the specification, a request that is refused gets an ERROR frame and the
// connection stays open. Only a frame that cannot be read, or a failed CONNECT, ends it.
package stomp

import (
	"errors"
	"io"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Protocol is STOMP.
var Protocol = transport.Protocol{
	Name:       "stomp",
	Recognizes: func(first byte) bool { return first == 'C' || first == 'S' || first == '\r' || first == '\n' },
	Serve:      serve,
}

// conn is one STOMP connection. Its fields are the reader's, unless they say otherwise.
type conn struct {
	*transport.Conn
	reader  reader
	outbox  *transport.Outbox[outgoing]
	session *broker.Session // nil before CONNECT

	subscriptions map[string]*subscription
	transactions  map[string]*transaction
	addresses     addresses // shared with the writer
	unacked       unacked   // shared with the writer
	// refusedUnasked reports the refusal of a frame that had no receipt header.
	refusedUnasked func(error)

	encoder encoder // the writer's
}

// A handler carries out one frame and arranges for its receipt. If it returns an error, that is the
// answer instead.
type handler func(*conn, *frame) error

var handlers = map[string]handler{
	"CONNECT":     (*conn).connect,
	"STOMP":       (*conn).connect,
	"SEND":        (*conn).send,
	"SUBSCRIBE":   (*conn).subscribe,
	"UNSUBSCRIBE": (*conn).unsubscribe,
	"ACK":         (*conn).ack,
	"NACK":        (*conn).nack,
	"BEGIN":       (*conn).begin,
	"COMMIT":      (*conn).commit,
	"ABORT":       (*conn).abort,
	"DISCONNECT":  (*conn).disconnect,
}

// errDisconnected ends a connection at the client's request, with everything done.
var errDisconnected = errors.New("disconnected")

func serve(socket *transport.Conn) error {
	c := &conn{
		Conn:          socket,
		reader:        reader{Conn: socket}, // with no room for a body until the client has logged in
		subscriptions: map[string]*subscription{},
		transactions:  map[string]*transaction{},
		encoder:       encoder{out: socket.Out},
	}
	c.outbox = transport.NewOutbox(socket, c.write)
	defer c.outbox.Close()
	c.refusedUnasked = func(err error) { c.answer("", err) }

	last, err := c.handleFrames()
	// The last frame goes out after the session has closed, so that a client that has read it can use
	// its client id again at once.
	if c.session != nil {
		c.session.Close()
	}
	if errors.Is(err, errDisconnected) {
		c.answer(last.get("receipt"), nil)
		return nil
	}
	if _, fatal := errors.AsType[fatalError](err); fatal || transport.IsDropped(err) {
		c.answer(last.get("receipt"), err)
	}
	return err
}

func (c *conn) handleFrames() (*frame, error) {
	for {
		f, err := c.reader.next()
		if err != nil {
			return f, err
		}
		if connecting := f.command == "CONNECT" || f.command == "STOMP"; connecting != (c.session == nil) {
			if connecting {
				return f, fatalf("Already connected.")
			}
			return f, fatalf("Not connected.")
		}
		err = handlers[f.command](c, f)
		if _, fatal := errors.AsType[fatalError](err); fatal || transport.IsEnding(err) || f.command == "DISCONNECT" {
			return f, err
		}
		if err != nil {
			c.answer(f.get("receipt"), err)
		}
	}
}

// answer queues an ERROR, or a RECEIPT if one was asked for.
func (c *conn) answer(receipt string, err error) {
	switch {
	case err != nil:
		c.outbox.Reply(outgoing{kind: errorFrame, receipt: receipt, err: err}, len(receipt)+len(err.Error()))
	case receipt != "":
		c.outbox.Confirm(outgoing{kind: receiptFrame, receipt: receipt}, len(receipt))
	}
}

// confirm sends the frame's receipt, if it wants one, once all that it did is durable.
func (c *conn) confirm(f *frame) {
	if receipt := f.get("receipt"); receipt != "" {
		c.session.Confirm(func() { c.answer(receipt, nil) })
	}
}

// disconnect waits for sends that are blocked, since its receipt vouches for all that came before.
func (c *conn) disconnect(*frame) error {
	for _, s := range c.subscriptions {
		c.closeSubscription(s)
	}
	finished := make(chan struct{})
	c.session.Finish(func() {
		close(finished)
		c.StopReading()
	})
	// Reading on shows whether the client gives up.
	_, err := io.Copy(io.Discard, c.In)
	select {
	case <-finished:
		return errDisconnected
	default:
		return err
	}
}
