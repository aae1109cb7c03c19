package amqp

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// minIdleTimeout is the shortest that a client may ask the broker to keep to.
const minIdleTimeout = 50 * time.Millisecond

// The outcomes of SASL.
const (
	saslOK   = 0
	saslAuth = 1
)

// handshake opens the connection, and starts the writer if that succeeds.
func (c *conn) handshake() error {
	if err := c.exchangeHeaders(); err != nil {
		return err
	}
	peer, err := c.open()
	if refusal := closeReason(err); refusal != nil {
		_ = c.writeOpen(true)
		_ = c.writeClose(refusal)
		_ = c.Out.Flush()
	}
	if err != nil {
		return err
	}
	c.frames.MaxBytes = c.Limits.AMQPFrameBytes
	c.startWriter(time.Duration(peer.IdleMillis) * time.Millisecond)
	return nil
}

// exchangeHeaders takes a client that skips SASL for an anonymous one.
func (c *conn) exchangeHeaders() error {
	header, err := c.readHeader()
	offer := wire.SASLHeader
	if err == nil && header == wire.SASLHeader {
		if err = c.authenticate(); err == nil {
			header, err = c.readHeader()
		}
		offer = wire.AMQPHeader
	}
	switch {
	case err != nil:
		return err
	case header != wire.AMQPHeader:
		_, _ = c.Out.WriteString(offer)
		_ = c.Out.Flush()
		return fmt.Errorf("the client opened with %q, which is not AMQP 1.0", header)
	}
	_, _ = c.Out.WriteString(wire.AMQPHeader)
	return c.Out.Flush()
}

func (c *conn) readHeader() (string, error) {
	var header [len(wire.AMQPHeader)]byte
	_, err := io.ReadFull(c.In, header[:])
	return string(header[:]), err
}

func (c *conn) authenticate() error {
	_, _ = c.Out.WriteString(wire.SASLHeader)
	d, err := c.askSASL(wire.SASLMechanisms, wire.SASLInit, func(e *wire.Encoder) { e.Symbols([]string{"PLAIN", "ANONYMOUS"}) })
	if err != nil {
		return err
	}
	mechanism := d.Text()
	if mechanism == "PLAIN" && d.Peek() == wire.Null {
		if d, err = c.askSASL(wire.SASLChallenge, wire.SASLResponse, func(e *wire.Encoder) { e.Text(wire.Binary, "") }); err != nil {
			return err
		}
	}
	response := d.Text()
	if err = d.Err(); err == nil {
		err = c.logIn(mechanism, response)
	}
	outcome := uint8(saslOK)
	if err != nil {
		outcome = saslAuth
	}
	return errors.Join(err, c.writeSASL(wire.SASLOutcome, func(e *wire.Encoder) { e.Ubyte(outcome) }))
}

func (c *conn) logIn(mechanism, response string) error {
	switch parts := strings.Split(response, "\x00"); {
	case mechanism == "ANONYMOUS":
		return c.LogIn("", "")
	case mechanism != "PLAIN":
		return fmt.Errorf("the client chose the SASL mechanism %.32q, which was not offered", mechanism)
	case len(parts) != 3:
		return errors.New("the client's SASL PLAIN response does not have three parts")
	default:
		return c.LogIn(parts[1], parts[2])
	}
}

// askSASL sends a frame, and returns a cursor at the fields of the client's answer.
func (c *conn) askSASL(question, answer wire.Descriptor, fields func(*wire.Encoder)) (wire.Decoder, error) {
	if err := c.writeSASL(question, fields); err != nil {
		return wire.Decoder{}, err
	}
	_, body, err := c.frames.Next(wire.SASLLayer)
	if err != nil {
		return wire.Decoder{}, err
	}
	d := wire.NewDecoder(body)
	if found := d.Descriptor(); found != answer {
		d.Fail("expected the SASL frame %#x, found %#x", uint64(answer), uint64(found))
	}
	d.EnterList()
	return d, d.Err()
}

func (c *conn) writeSASL(kind wire.Descriptor, fields func(*wire.Encoder)) error {
	e := c.encoder.StartFrame()
	list := e.Describe(kind).List()
	fields(e)
	e.End(list)
	_, _ = c.Out.Write(e.Frame(wire.SASLLayer, 0, 0))
	return c.Out.Flush()
}

// open reads the client's Open and connects it to the broker.
func (c *conn) open() (peer wire.Open, err error) {
	_, body, err := c.frames.Next(wire.AMQPLayer)
	if err != nil {
		return peer, err
	}
	d := wire.NewDecoder(body)
	if d.Descriptor() != wire.OpenFrame {
		return peer, wire.Errorf(wire.IllegalState, "the first frame must be an open")
	}
	peer.Decode(&d)
	switch idle := time.Duration(peer.IdleMillis) * time.Millisecond; {
	case d.Err() != nil:
		return peer, d.Err()
	case peer.MaxFrameBytes < wire.MinFrameBytes:
		return peer, wire.Errorf(wire.InvalidField, "max-frame-size is %d; the least is %d", peer.MaxFrameBytes, wire.MinFrameBytes)
	case idle > 0 && idle < minIdleTimeout:
		return peer, wire.Errorf(wire.InvalidField, "idle-time-out is %v; the least is %v", idle, minIdleTimeout)
	}
	c.peerFrameBytes = int(min(peer.MaxFrameBytes, math.MaxInt32))
	switch c.core, err = c.Connect(peer.ContainerID, c.Limits.IdleTimeout); {
	case broker.CodeOf(err) == broker.InUse:
		return peer, &wire.Error{Condition: wire.InvalidField, Description: err.Error(), Field: "container-id"}
	case err != nil:
		return peer, toError(err)
	}
	return peer, nil
}

func (c *conn) writeOpen(refused bool) error {
	own := wire.Open{
		ContainerID:   c.Broker.Name(),
		MaxFrameBytes: uint32(c.Limits.AMQPFrameBytes),
		ChannelMax:    maxSessions - 1,
		// Half, as the specification advises, so that a keep-alive may be late.
		IdleMillis: uint32(min(c.Limits.IdleTimeout.Milliseconds()/2, math.MaxUint32)),
		Offered:    []string{"ANONYMOUS-RELAY", "DELAYED_DELIVERY"},
		Properties: [][2]string{{"product", "mqbroker"}, {"queue-prefix", "queue://"}, {"topic-prefix", "topic://"}},
		Refused:    refused,
	}
	own.Encode(c.encoder.StartFrame())
	return c.writeFrame(0, 0)
}

func (c *conn) startWriter(peerIdleTimeout time.Duration) {
	c.outbox = transport.NewOutbox(c.Conn, c.write)
	c.outbox.Push(task(func() error { return c.writeOpen(false) }))
	if peerIdleTimeout > 0 {
		c.outbox.KeepAlive(peerIdleTimeout, task(func() error {
			c.encoder.StartFrame()
			return c.writeFrame(0, 0)
		}))
	}
}
