package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3/frame"
)

const (
	heartBeatInterval = 250 * time.Millisecond
	defaultPrefetch   = "1000"
	outputCapacity    = 1 << 14
)

var errDroppedReceipt = errors.New("closing the connection before the receipt")

type connection struct {
	broker        *broker
	socket        net.Conn
	output        chan *frame.Frame
	subscriptions map[string]*subscription
}

func serveConnection(b *broker, socket net.Conn) {
	c := &connection{b, socket, make(chan *frame.Frame, outputCapacity), map[string]*subscription{}}
	go c.writeFrames()
	c.readFrames()

	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range c.subscriptions {
		b.removeSubscription(s)
	}
	close(c.output)
}

func (c *connection) readFrames() {
	reader := frame.NewReader(c.socket)
	for {
		f, err := reader.Read()
		if err != nil {
			return
		}
		if f == nil { // A heart-beat.
			continue
		}
		if err := c.handleFrame(f); err != nil {
			log.Printf("%s from %s: %v", f.Command, c.socket.RemoteAddr(), err)
			c.sendFrame(frame.New(frame.ERROR, frame.Message, err.Error()))
			return
		}
	}
}

// writeFrames closes the socket once output is closed and empty.
func (c *connection) writeFrames() {
	defer c.socket.Close()
	writer := frame.NewWriter(c.socket)
	var heartBeats <-chan time.Time
	for {
		var f *frame.Frame // Nil is written as a heart-beat.
		select {
		case <-heartBeats:
		case f = <-c.output:
			if f == nil {
				return
			}
			if f.Command == frame.CONNECTED {
				heartBeats = time.Tick(heartBeatInterval)
			}
		}
		if writer.Write(f) != nil {
			return
		}
	}
}

// sendFrame never blocks, since callers hold the broker's mutex. It disconnects a client that does not read.
func (c *connection) sendFrame(f *frame.Frame) {
	select {
	case c.output <- f:
	default:
		c.socket.Close()
	}
}

func (c *connection) handleFrame(f *frame.Frame) (err error) {
	c.broker.mu.Lock()
	defer c.broker.mu.Unlock()
	switch f.Command {
	case frame.CONNECT, frame.STOMP:
		c.sendFrame(frame.New(frame.CONNECTED, frame.Version, "1.2", frame.Server, cmp.Or(os.Getenv("SERVER"), "faulty-broker"),
			frame.HeartBeat, fmt.Sprintf("%d,0", heartBeatInterval.Milliseconds())))
	case frame.SEND:
		err = c.handleSend(f)
	case frame.SUBSCRIBE:
		err = c.handleSubscribe(f)
	case frame.ACK, frame.NACK: // A rejected message is discarded.
		err = c.handleAck(f)
	case frame.DISCONNECT:
	default:
		err = fmt.Errorf("the command %s is not supported", f.Command)
	}
	receipt, requested := f.Header.Contains(frame.Receipt)
	if err == nil && requested {
		c.sendFrame(frame.New(frame.RECEIPT, frame.ReceiptId, receipt))
	}
	return err
}

func parseDestination(f *frame.Frame) (string, error) {
	destination := f.Header.Get(frame.Destination)
	if !strings.HasPrefix(destination, "/queue/") {
		return "", fmt.Errorf("the destination %q does not start with /queue/", destination)
	}
	return destination, nil
}

func (c *connection) handleSend(f *frame.Frame) error {
	destination, err := parseDestination(f)
	if err != nil {
		return err
	}
	m := &message{Destination: destination, Headers: map[string]string{}, Body: f.Body}
	for index := range f.Header.Len() {
		name, _ := f.Header.GetAt(index)
		m.Headers[name] = f.Header.Get(name) // The first of repeated headers applies.
	}
	delete(m.Headers, frame.Receipt)
	c.broker.enqueueMessage(m)
	if f.Header.Get(frame.Receipt) != "" && c.broker.triggersDefect(droppedReceipt, m) {
		return errDroppedReceipt
	}
	return nil
}

func (c *connection) handleSubscribe(f *frame.Frame) error {
	destination, err := parseDestination(f)
	if err != nil {
		return err
	}
	prefetch, err := strconv.Atoi(cmp.Or(f.Header.Get("activemq.prefetchSize"), defaultPrefetch))
	if err != nil {
		return fmt.Errorf("activemq.prefetchSize: %w", err)
	}
	id, ackMode := f.Header.Get(frame.Id), cmp.Or(f.Header.Get(frame.Ack), frame.AckAuto)
	switch {
	case ackMode != frame.AckAuto && ackMode != frame.AckClientIndividual:
		return fmt.Errorf("the ack mode %q is not supported", ackMode)
	case c.subscriptions[id] != nil:
		return fmt.Errorf("the subscription id %q is in use", id)
	}
	q := c.broker.getQueue(destination)
	c.subscriptions[id] = &subscription{c, id, q, ackMode == frame.AckAuto, prefetch, map[uint64]*message{}}
	q.subscriptions = append(q.subscriptions, c.subscriptions[id])
	c.broker.dispatchMessages(q)
	return nil
}

func (c *connection) handleAck(f *frame.Frame) error {
	id, err := strconv.ParseUint(f.Header.Get(frame.Id), 10, 64)
	if err != nil {
		return fmt.Errorf("ack id: %w", err)
	}
	for _, s := range c.subscriptions {
		if s.unacked[id] != nil {
			c.broker.acknowledgeMessage(s, s.unacked[id])
			return nil
		}
	}
	return fmt.Errorf("message %d is not awaiting an acknowledgement on this connection", id)
}

func newMessageFrame(s *subscription, m *message) *frame.Frame {
	f := frame.New(frame.MESSAGE)
	for name, value := range m.Headers {
		f.Header.Add(name, value)
	}
	id := strconv.FormatUint(m.id, 10)
	f.Header.Set(frame.Subscription, s.id)
	f.Header.Set(frame.MessageId, id)
	f.Header.Set(frame.Ack, id)
	f.Header.Set("redelivered", strconv.FormatBool(m.delivered))
	f.Body = m.Body
	return f
}
