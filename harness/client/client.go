// Package client speaks to brokers for the harness, with one small adapter for
// each wire protocol behind one interface.
//
// An adapter pipelines its requests and reports exactly what the broker said.
// No call blocks on the broker for longer than the options allow, and every
// request that was accepted gets exactly one answer, even if the broker dies
// or freezes. Adapters never reconnect or retry: that is the caller's choice.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

var (
	// ErrRefused marks a request that the broker certainly did not carry out,
	// for want of space, permission or a feature. After any other error, the
	// outcome of a request is unknown.
	ErrRefused = errors.New("refused by the broker")
	// ErrLogin marks a handshake that the broker answered by rejecting the credentials.
	ErrLogin = errors.New("login rejected")
	// ErrTimeout marks a connection that was given up because the broker went silent.
	ErrTimeout = errors.New("no answer from the broker")
	// ErrSendTimeout marks a send that outlasted Options.SendTimeout. The connection is still good.
	ErrSendTimeout = errors.New("the send timed out")
	// ErrUnconfirmed marks an acknowledgement, or a send in a transaction, that was
	// written, but that this broker or protocol does not confirm. The connection is still good.
	ErrUnconfirmed = errors.New("written, and no reply is due")
)

// A Protocol is a way to talk to brokers.
type Protocol interface {
	// Name is the protocol's URL scheme.
	Name() string
	// Port is where brokers serve the protocol by convention.
	Port() int

	// handshake may block until socket is closed.
	handshake(socket net.Conn, options Options) (Conn, error)
}

// Protocols lists every adapter.
func Protocols() []Protocol { return []Protocol{STOMP, AMQP, AMQP091{}, OpenWire} }

// DefaultTimeout is the default of Options.Timeout.
const DefaultTimeout = 3 * time.Second

// Options configure a connection.
type Options struct {
	User, Password string
	// Timeout bounds the handshake, the wait for each reply, and the silence of
	// a broker that promised heart-beats. Exceeding it ends the connection.
	Timeout time.Duration
	// SendTimeout, if set, takes the place of Timeout for the reply to a send.
	// Exceeding it ends only that send, as suits one that flow control holds back.
	SendTimeout time.Duration
	// ClientID names the client to the broker, which allows one connection a name.
	ClientID string
	// ServerName is the broker's name, for [TLS] to check its certificate against.
	ServerName string
	// Declared, if set, is told of each queue that the client has to create itself.
	Declared func(what string)
}

// A Conn is one connection to one broker, safe for concurrent use.
//
// Its callbacks run one at a time, and a subscription's deliveries come in the
// order in which they arrived. Callbacks may make requests, but must neither
// block nor call Close. A request on an ended connection returns an
// error instead of calling back, and nothing of it reached the broker.
type Conn interface {
	// Send queues a message. done gets nil when the broker has confirmed it.
	Send(to Destination, message Message, done func(error)) error
	// Subscribe asks for deliveries, at most prefetch of them unacknowledged.
	// done gets nil when the broker has accepted the subscription.
	Subscribe(from Destination, prefetch int, deliver func(Delivery), done func(error)) error
	// Ack acknowledges one delivery. done gets nil when the broker has stored that.
	// With a nil done no reply is asked for, as most applications ask for none.
	Ack(delivery Delivery, done func(error)) error
	// ConfirmsAcks reports whether a nil answer to Ack means that the broker has
	// stored the acknowledgement. If not, each Ack ends in [ErrUnconfirmed].
	ConfirmsAcks() bool

	// Done is closed when the connection has ended and every callback has returned.
	Done() <-chan struct{}
	// Err says why the connection ended.
	Err() error
	// Close drops the connection and waits for Done.
	Close()
}

// A Destination is where messages are sent and received.
type Destination struct {
	Kind Kind
	Name string
}

// Kind is the kind of a destination.
type Kind string

const (
	// Queue destinations give each message to one consumer.
	Queue Kind = "queue"
	// Topic destinations give each subscription a copy.
	Topic Kind = "topic"
)

func (d Destination) String() string { return "/" + string(d.Kind) + "/" + d.Name }

// A Message is what a producer sends.
type Message struct {
	Persistent bool
	Properties map[string]string
	Body       []byte

	// These are not set in a delivery.
	Text     bool          // A JMS client is to see a text message. The body must be UTF-8, with no NUL.
	TTL      time.Duration // 0 is for ever.
	Priority *uint8        // Nil is the default.
}

// A Delivery is a message as a consumer received it. Its properties include
// those that the broker added.
type Delivery struct {
	Message
	Redelivered bool

	tag      string                  // Names the delivery in its acknowledgement.
	settle   func(accept bool) error // Takes the place of tag where a library keeps it.
	openwire *wire.Delivery          // Takes the place of tag in OpenWire.
}

// Dial connects to the broker at addr and completes the protocol's handshake.
// ctx bounds only that, not the life of the connection.
func Dial(ctx context.Context, protocol Protocol, addr string, options Options) (Conn, error) {
	if options.Timeout <= 0 {
		options.Timeout = DefaultTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, options.Timeout, ErrTimeout)
	defer cancel()

	conn, err := dialOnce(ctx, protocol, addr, options)
	fallback, hasFallback := errors.AsType[fallbackError](err)
	if hasFallback {
		return dialOnce(ctx, protocol, addr, fallback.options)
	}
	return conn, err
}

// A fallbackError is a failed handshake that may succeed with other options, on a new socket.
type fallbackError struct {
	error
	options Options
}

func (e fallbackError) Unwrap() error { return e.error }

func dialOnce(ctx context.Context, protocol Protocol, addr string, options Options) (Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	conn, err := protocol.handshake(socket, options)
	if !keep() {
		err = context.Cause(ctx)
	}
	if err != nil {
		socket.Close()
		if conn != nil {
			conn.Close()
		}
		return nil, fmt.Errorf("%s handshake: %w", protocol.Name(), err)
	}
	return conn, nil
}
