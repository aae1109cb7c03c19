package openwire

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	wire "github.com/mqchaos/mqchaos/internal/openwire"
)

const (
	// maxIDBytes bounds a connection's id, which is part of the name of each producer that is remembered.
	maxIDBytes = 1024
	// frameSlackBytes is how far a frame may exceed the largest message. A message just past the limit
	// is then refused by an exception, and one at the limit still fits when it is dispatched.
	frameSlackBytes = 1 << 20
	// minSilence is the shortest inactivity that the broker holds a client to, or keeps to itself.
	minSilence = 300 * time.Millisecond
	// silenceGrace is how many of the agreed durations a client may really stay silent. ActiveMQ looks
	// once in each, and so forgives a paused JVM up to two.
	silenceGrace = 2
)

func (c *conn) maxFrameBytes() int { return c.Limits.MaxMessageBytes + frameSlackBytes }

func (c *conn) negotiate() error {
	command, err := c.decoder.Next()
	if err != nil {
		return err
	}
	peer, ok := command.(*wire.WireFormatInfo)
	if !ok {
		return fatal("an OpenWire client must open with WireFormatInfo")
	}
	offer := &wire.WireFormatInfo{
		Version: wire.MaxVersion, MaxInactivity: c.Limits.MaxInactivity, MaxFrameBytes: int64(c.maxFrameBytes()), ProviderName: "mqbroker",
	}
	// Offering what is agreed also shortens the delay before the client's first keep-alive.
	if offer.MaxInactivity, err = offer.Agree(peer); err != nil {
		return err
	}
	if offer.MaxInactivity > 0 {
		c.silence = max(offer.MaxInactivity, minSilence)
	}
	// The Java client logs in only when a connection is first used, which in a pool may be hours later.
	// A full connector says nothing, as in ActiveMQ: once greeted, a failover client would not back off.
	if err := c.Linger(silenceGrace * c.silence); err != nil {
		return err
	}
	c.jmsPackage = "javax.jms."
	major, _, _ := strings.Cut(peer.ProviderVersion, ".")
	if release, _ := strconv.Atoi(major); release >= 6 {
		c.jmsPackage = "jakarta.jms."
	}
	c.outbox.Push(outgoing{command: offer})
	c.outbox.Push(outgoing{command: &wire.BrokerInfo{ID: wire.BrokerID("ID:mqbroker-" + c.Broker.StoreID()), Name: c.Broker.Name()}})
	if c.silence > 0 {
		c.outbox.KeepAlive(c.silence, outgoing{command: &wire.KeepAliveInfo{}})
	}
	return nil
}

func (c *conn) connect(info *wire.ConnectionInfo) (err error) {
	switch {
	case c.session != nil && info.ID == c.id:
		return c.done(info.Header, nil) // a failover client restores its login, and repeats it if it had no answer
	case c.id != "" || info.ID == "":
		return fatal("a socket carries one connection, which must have an id")
	case len(info.ID) > maxIDBytes:
		return fatalError{fmt.Errorf("a connection's id may have %d bytes", maxIDBytes)}
	}
	if err := c.LogIn(info.User, info.Password); err != nil {
		return fatalError{err}
	}
	if c.session, err = c.Resume(cmp.Or(info.ClientID, string(info.ID)), string(info.ID), silenceGrace*c.silence); err != nil {
		if broker.CodeOf(err) == broker.InUse {
			err = jmsError{"InvalidClientIDException", err}
		}
		return fatalError{err}
	}
	c.id, c.faultTolerant, c.reconnect = info.ID, info.FaultTolerant, info.Reconnect
	c.decoder.MaxFrameBytes = c.maxFrameBytes()
	return c.done(info.Header, nil)
}

// remove closes a consumer or producer, or all those of a session or of the connection.
func (c *conn) remove(info *wire.RemoveInfo) error {
	switch id := info.ID.(type) {
	case *wire.ConsumerID:
		c.closeConsumer(*id, info.LastDelivered)
	case *wire.ProducerID:
		c.closeProducer(*id)
	case *wire.SessionID:
		c.closeSessions(func(session int64) bool { return session == id.Value }, info.LastDelivered)
	case *wire.ConnectionID:
		return c.disconnect(info)
	default:
		return fatal("RemoveInfo names nothing that a client can remove")
	}
	return c.confirm(info.Header, nil)
}

func (c *conn) closeSessions(chosen func(session int64) bool, lastDelivered int64) {
	for id := range c.consumers {
		if chosen(id.Session) {
			c.closeConsumer(id, lastDelivered)
		}
	}
	for id := range c.producers {
		if chosen(id.Session) {
			c.closeProducer(id)
		}
	}
}

// disconnect answers after the session has closed, so that the client can use its id again at once.
func (c *conn) disconnect(info *wire.RemoveInfo) error {
	c.closeSessions(func(int64) bool { return true }, info.LastDelivered)
	c.forgetProducers(0)
	durable := false // set under the broker's lock, which closing takes too
	c.session.Confirm(func() { durable = true })
	c.closeSession()
	if !durable {
		return fatal("the broker has stopped")
	}
	return c.done(info.Header, nil)
}
