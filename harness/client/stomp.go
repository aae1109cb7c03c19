package client

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-stomp/stomp/v3/frame"
)

// STOMP is STOMP 1.2. Every request asks for a receipt.
//
// It is built on go-stomp's frames alone, since that library's connection can
// neither pipeline sends nor confirm an acknowledgement.
var STOMP Protocol = stomp{}

type stomp struct{}

func (stomp) Name() string { return "stomp" }
func (stomp) Port() int    { return 61613 }

// handshake sends the credentials verbatim, as STOMP 1.2 requires. ActiveMQ (StompWireFormat.parseHeaders)
// and RabbitMQ (rabbit_stomp_frame.erl) unescape them nonetheless, and a broker identifies itself only
// after the login, so credentials with a backslash fall back to their escaped form.
func (stomp) handshake(socket net.Conn, options Options) (Conn, error) {
	conn, err := connectStomp(socket, options)
	if err == nil || !strings.Contains(options.User+options.Password, `\`) {
		return conn, err
	}
	escaper := strings.NewReplacer(`\`, `\\`)
	options.User, options.Password = escaper.Replace(options.User), escaper.Replace(options.Password)
	return nil, fallbackError{err, options}
}

func connectStomp(socket net.Conn, options Options) (Conn, error) {
	// Several beats fit into one timeout, so that a late one is forgiven. We
	// promise none: a starved test process must not look like a dead client.
	beatMillis := max(1, options.Timeout.Milliseconds()/4)
	connect := frame.New(frame.CONNECT,
		frame.AcceptVersion, "1.2",
		frame.Host, "/",
		frame.HeartBeat, fmt.Sprintf("0,%d", beatMillis))
	if options.User != "" {
		connect.Header.Add(frame.Login, options.User)
		connect.Header.Add(frame.Passcode, options.Password)
	}
	if options.ClientID != "" {
		connect.Header.Add("client-id", options.ClientID)
	}
	if err := writeUnescaped(socket, connect); err != nil {
		return nil, err
	}

	reader := frame.NewReaderSize(socket, 64<<10)
	var reply *frame.Frame
	for reply == nil {
		var err error
		if reply, err = reader.Read(); err != nil {
			return nil, err
		}
	}
	if reply.Command != frame.CONNECTED {
		return nil, classify(stompDialect{}.describeError(reply), badLogin, ErrLogin)
	}
	if version := reply.Header.Get(frame.Version); version != "1.2" {
		return nil, fmt.Errorf("the broker speaks STOMP %s, not 1.2", cmp.Or(version, "1.0"))
	}
	brokerBeat, clientBeat, err := frame.ParseHeartBeat(cmp.Or(reply.Header.Get(frame.HeartBeat), "0,0"))
	if err != nil {
		return nil, err
	}
	return startStompConn(socket, reader, options, findStompDialect(reply.Header.Get(frame.Server)), brokerBeat, clientBeat), nil
}

// writeUnescaped writes a CONNECT frame, whose headers STOMP does not escape.
// The library's writer would, and so break a password with a colon in it.
func writeUnescaped(socket net.Conn, f *frame.Frame) error {
	var text strings.Builder
	text.WriteString(f.Command + "\n")
	for i := range f.Header.Len() {
		name, value := f.Header.GetAt(i)
		if unwritable.MatchString(value) {
			return fmt.Errorf("%w: STOMP cannot carry a line break or NUL in the %s", ErrLogin, name)
		}
		text.WriteString(name + ":" + value + "\n")
	}
	_, err := socket.Write([]byte(text.String() + "\n\x00"))
	return err
}

// STOMP has no error codes, so errors are known by ActiveMQ's and RabbitMQ's
// words. A refusal that is not listed here counts as unknown, which is safe.
var (
	badLogin   = regexp.MustCompile(`(?i)password is invalid|bad connect|access.refused`)
	refusal    = regexp.MustCompile(`(?i)to prevent flooding|is not authorized to|access.refused`)
	unwritable = regexp.MustCompile(`[\r\n\x00]`)
)

// classify turns the text of an unexpected frame into an error, of the given kind if it matches words.
func classify(text string, words *regexp.Regexp, kind error) error {
	if words.MatchString(text) {
		return fmt.Errorf("%w: %s", kind, text)
	}
	return errors.New(text)
}

func (c *stompConn) Send(to Destination, message Message, done func(error)) error {
	return c.request(c.newSendFrame(to, message), done)
}

func (c *stompConn) newSendFrame(to Destination, message Message) *frame.Frame {
	f := frame.New(frame.SEND,
		frame.ContentLength, strconv.Itoa(len(message.Body)),
		"persistent", strconv.FormatBool(message.Persistent))
	c.dialect.addDestination(f, to, "destination-type")
	if message.Text {
		f.Header.Del(frame.ContentLength) // That is how ActiveMQ tells text from bytes.
	}
	if message.TTL > 0 {
		c.dialect.addTTL(f, message.TTL)
	}
	if message.Priority != nil {
		f.Header.Add("priority", strconv.Itoa(int(*message.Priority)))
	}
	for name, value := range message.Properties {
		f.Header.Add(name, value)
	}
	f.Body = message.Body
	return f
}

func (c *stompConn) Subscribe(from Destination, prefetch int, deliver func(Delivery), done func(error)) error {
	return c.Open(Subscription{From: from, Prefetch: prefetch}, deliver, done)
}

func (c *stompConn) Open(s Subscription, deliver func(Delivery), done func(error)) error {
	if err := c.dialect.checkSubscription(s); err != nil {
		return err
	}
	c.mu.Lock()
	id := cmp.Or(s.Durable, strconv.Itoa(len(c.subscriptions))) // RabbitMQ knows a durable one by its id.
	c.subscriptions[id] = deliver
	c.mu.Unlock()
	f := frame.New(frame.SUBSCRIBE,
		frame.Id, id,
		frame.Ack, frame.AckClientIndividual,
		"transformation", "none") // ActiveMQ would convert an advisory, with a library that it may lack.
	c.dialect.addDestination(f, s.From, "subscription-type")
	c.dialect.addPrefetch(f, s.Prefetch)
	if s.AutoAck {
		f.Header.Set(frame.Ack, frame.AckAuto)
	}
	if s.Selector != "" {
		f.Header.Add("selector", s.Selector)
	}
	if s.Durable != "" {
		f.Header.AddHeader(frame.NewHeader("activemq.subscriptionName", s.Durable, "durable", "true", "auto-delete", "false"))
	}
	return c.request(f, done)
}

func (c *stompConn) DeadLetterQueues() []Destination { return c.dialect.getDeadLetterQueues() }

func (c *stompConn) Reject(delivery Delivery, done func(error)) error {
	if err := c.dialect.checkRejection(); err != nil {
		return err
	}
	f := frame.New(frame.NACK, frame.Id, delivery.tag)
	if c.dialect.requeuesByDefault {
		f.Header.Add("requeue", "false")
	}
	return c.settleDelivery(f, done)
}

func (c *stompConn) ConfirmsAcks() bool { return !c.dialect.earlyAckReceipts }

func (c *stompConn) Ack(delivery Delivery, done func(error)) error {
	return c.settleDelivery(frame.New(frame.ACK, frame.Id, delivery.tag), done)
}

// settleDelivery sends an ACK or NACK. Even a receipt that proves no storage shows that the broker is responsive.
func (c *stompConn) settleDelivery(f *frame.Frame, done func(error)) error {
	if done == nil || c.ConfirmsAcks() {
		return c.request(f, done)
	}
	return c.request(f, func(err error) { done(cmp.Or(err, ErrUnconfirmed)) })
}

func stompDelivery(f *frame.Frame) Delivery {
	properties := make(map[string]string, f.Header.Len())
	for i := f.Header.Len() - 1; i >= 0; i-- { // The first of repeated headers wins.
		name, value := f.Header.GetAt(i)
		properties[name] = value
	}
	return Delivery{
		Persistent: properties["persistent"] == "true", Properties: properties, Body: f.Body,
		Redelivered: properties["redelivered"] == "true",
		tag:         properties[frame.Ack],
	}
}
