// Package amqp serves AMQP 1.0 as ActiveMQ does. It translates frames to and from the broker's core
// and holds no queueing logic.
//
// # Ordering
//
// The answer to a begin, attach, detach, end or close waits until all that the client did before is
// durable. So an answered detach or close vouches for the acknowledgements before it, and answers come
// in the order of their requests. That lets the broker use the client's own channel and handle numbers,
// even if the client uses one again before it has been answered.
//
// # Concurrency
//
// The reader owns what the client opens and closes. The writer owns what limits output: a session's
// window and a consumer's credit, of which it hears through the outbox. It never waits for either; a
// delivery that finds the window shut is set aside while other frames go on. The little that both need
// has locks of its own, which are never held over a call to the broker or the socket.
//
// A message or link that is refused gets its own error. A breach of the protocol closes the connection.
package amqp

import (
	"errors"
	"os"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// Protocol is AMQP 1.0.
var Protocol = transport.Protocol{
	Name:       "amqp",
	Recognizes: func(first byte) bool { return first == 'A' },
	Serve:      serve,
}

// conn is one AMQP connection. Its fields are the reader's, unless they say otherwise.
type conn struct {
	*transport.Conn
	frames wire.Reader
	core   *broker.Session
	outbox *transport.Outbox[outgoing]

	closing         bool // at the client's request
	sessions        map[uint16]*session
	links           int
	partialBytes    int // of the messages whose last frame has not come
	partialRoom     int // their capacity
	transactions    map[string]*transaction
	lastTransaction uint64

	peerFrameBytes int          // fixed before the writer starts
	encoder        wire.Encoder // the writer's, once there is one
	parkedBytes    int          // the writer's: of the messages that a shut window has stopped half way
}

// errClosed ends a connection at the client's request.
var errClosed = errors.New("closed by the client")

func serve(socket *transport.Conn) error {
	c := &conn{
		Conn:           socket,
		frames:         wire.Reader{In: socket.In, MaxBytes: transport.MaxGreetingBytes},
		sessions:       map[uint16]*session{},
		transactions:   map[string]*transaction{},
		peerFrameBytes: wire.MinFrameBytes,
	}
	if err := c.handshake(); err != nil {
		return err
	}
	defer c.outbox.Close()
	err := c.handleFrames()
	var durable atomic.Bool
	if c.closing = errors.Is(err, errClosed); c.closing {
		for _, s := range c.sessions {
			c.endLinks(s)
		}
		c.core.Confirm(func() { durable.Store(true) })
	}
	// The last frame goes out after the session has closed, so that a client that has read it can use
	// its container id again at once.
	c.core.Close()
	if durable.Load() {
		c.sayClose(nil)
		return nil
	}
	if errors.Is(err, errClosed) {
		err = transport.ErrStopped
	}
	if reason := closeReason(err); reason != nil {
		c.sayClose(reason)
	}
	return err
}

// closeReason returns what to tell the client, or nil if it has gone.
func closeReason(err error) *wire.Error {
	if breach, ok := errors.AsType[*wire.Error](err); ok {
		return breach
	}
	switch dropped := transport.IsDropped(err); {
	case errors.Is(err, transport.ErrStopped):
		return wire.Errorf(wire.ConnectionForced, "the broker is stopping")
	case dropped, errors.Is(err, os.ErrDeadlineExceeded):
		// Not the usual resource-limit-exceeded, which a producer would take for a refusal.
		return wire.Errorf(wire.ConnectionForced, "%v", err)
	}
	return nil
}

func (c *conn) sayClose(reason *wire.Error) {
	c.outbox.Push(task(func() error { return c.writeClose(reason) }))
}

// hangUp is for the writer, which ends the connection by returning the result.
func (c *conn) hangUp(reason *wire.Error) error {
	_ = c.writeClose(reason)
	_ = c.Out.Flush()
	return reason
}

func (c *conn) handleFrames() error {
	for {
		channel, body, err := c.frames.Next(wire.AMQPLayer)
		if err == nil {
			err = c.handle(channel, body)
		}
		if err == nil {
			err = c.Keep(c.partialRoom)
		}
		if err != nil {
			return err
		}
	}
}

func (c *conn) handle(channel uint16, body []byte) error {
	d := wire.NewDecoder(body)
	kind, s := d.Descriptor(), c.sessions[channel]
	switch {
	case d.Err() != nil:
		return d.Err()
	case kind == wire.OpenFrame:
		return wire.Errorf(wire.IllegalState, "the connection is already open")
	case kind < wire.BeginFrame || kind > wire.CloseFrame:
		return wire.Errorf(wire.DecodeError, "a frame holds %#x, which is not a performative", uint64(kind))
	case kind == wire.CloseFrame:
		return c.close(&d)
	case kind == wire.BeginFrame:
		return c.begin(channel, &d)
	case s == nil:
		return wire.Errorf(wire.IllegalState, "channel %d has no session", channel)
	}
	switch kind {
	case wire.TransferFrame:
		return c.transfer(s, &d)
	case wire.DispositionFrame:
		return c.disposition(s, &d)
	case wire.FlowFrame:
		return c.flow(s, &d)
	case wire.AttachFrame:
		return c.attach(s, &d)
	case wire.DetachFrame:
		return c.detach(s, &d)
	default:
		return c.end(s, &d)
	}
}

// close treats a client that closes with an error as one that dropped the connection.
func (c *conn) close(d *wire.Decoder) error {
	var p wire.Ending
	if p.Decode(d); d.Err() != nil {
		return d.Err()
	}
	if p.Error != nil {
		for _, s := range c.sessions {
			s.failed = true
		}
	}
	return errClosed
}

// answer has the writer run write once all that the client did before is durable.
func (c *conn) answer(write func() error) {
	c.core.Confirm(func() { c.outbox.Reply(task(write), 0) })
}

var conditions = map[broker.Code]wire.Condition{
	broker.Invalid:    wire.InvalidField,
	broker.Forbidden:  wire.UnauthorizedAccess,
	broker.NotFound:   wire.NotFound,
	broker.InUse:      wire.ResourceLocked,
	broker.NoRoom:     wire.ResourceLimitExceeded,
	broker.RolledBack: wire.Failed,
}

// toError gives a refusal its condition. An error that leaves the outcome unknown is an internal one.
func toError(err error) *wire.Error {
	if own, ok := errors.AsType[*wire.Error](err); ok {
		return own
	}
	condition, found := conditions[broker.CodeOf(err)]
	if !found {
		condition = wire.InternalError
	}
	return &wire.Error{Condition: condition, Description: err.Error()}
}
