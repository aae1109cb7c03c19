package amqp

import (
	"math"
	"sync/atomic"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
)

const (
	// maxSessions bounds the sessions of one connection.
	maxSessions = 4096
	// ownWindow never holds a client back: link credit does that, for one producer at a time. Each
	// flow frame opens it afresh.
	ownWindow = math.MaxInt32
)

// session is one AMQP session. Its transfers and deliveries are numbered from 0.
type session struct {
	channel uint16

	// The reader's.
	links  map[uint32]*link
	failed bool // the client ended it with an error
	// handleCount is the highest handle ever attached, plus 1. Clients take the lowest free handle, so a
	// lower one that is not in links has been detached.
	handleCount uint32

	// Shared.
	nextIncomingID atomic.Uint32
	unsettled      unsettled

	// The writer's.
	nextOutgoingID uint32
	window         uint32 // how many more transfer frames the client takes
	backlog        backlog
	ended          bool
}

func (c *conn) begin(channel uint16, d *wire.Decoder) error {
	var p wire.Begin
	switch p.Decode(d); {
	case d.Err() != nil:
		return d.Err()
	case channel >= maxSessions:
		return wire.Errorf(wire.FramingError, "channel %d is over the limit of %d", channel, maxSessions-1)
	case c.sessions[channel] != nil:
		return wire.Errorf(wire.IllegalState, "channel %d already has a session", channel)
	case p.RemoteChannel.Set:
		return wire.Errorf(wire.IllegalState, "channel %d answers a begin that the broker never sent", channel)
	}
	s := &session{channel: channel, links: map[uint32]*link{}, window: p.IncomingWindow}
	s.nextIncomingID.Store(p.NextOutgoingID)
	c.sessions[channel] = s
	c.answer(func() error {
		own := wire.Begin{
			RemoteChannel: wire.Some(uint32(channel)), IncomingWindow: ownWindow, OutgoingWindow: ownWindow, HandleMax: maxHandle,
		}
		own.Encode(c.encoder.StartFrame())
		return c.writeFrame(channel, 0)
	})
	return nil
}

func (c *conn) end(s *session, d *wire.Decoder) error {
	p := wire.Ending{Frame: wire.EndFrame}
	if p.Decode(d); d.Err() != nil {
		return d.Err()
	}
	s.failed = p.Error != nil
	c.endLinks(s)
	delete(c.sessions, s.channel)
	c.answer(func() error {
		c.finish(&s.backlog)
		s.ended, s.backlog = true, backlog{}
		own := wire.Ending{Frame: wire.EndFrame}
		own.Encode(c.encoder.StartFrame())
		return c.writeFrame(s.channel, 0)
	})
	return nil
}

func (c *conn) endLinks(s *session) {
	s.unsettled.forgetAll()
	for _, l := range s.links {
		c.endLink(l, s.failed)
	}
	c.links -= len(s.links)
}

func (c *conn) flow(s *session, d *wire.Decoder) (err error) {
	var p wire.Flow
	if p.Decode(d); d.Err() != nil {
		return d.Err()
	}
	var l *link
	if p.Handle.Set {
		if l, err = s.findLink(p.Handle.Value); err != nil {
			return err
		}
	}
	c.outbox.Reply(task(func() error {
		s.window = remaining(p.IncomingWindow, p.NextIncomingID, s.nextOutgoingID)
		if l != nil && l.consumer != nil && p.Credit.Set {
			c.setCredit(l, remaining(p.Credit.Value, p.DeliveryCount, l.consumer.deliveryCount), p.Drain)
		}
		return c.pump(s)
	}), 0)
	if p.Echo {
		c.answer(func() error {
			if l == nil {
				return c.writeFlow(s, wire.Flow{})
			}
			return c.writeLinkFlow(l)
		})
	}
	return nil
}

// remaining returns what is left of a grant that the client made when it had seen so many of the
// things that have been sent. The counts wrap around.
func remaining(granted, seen, sent uint32) uint32 {
	onTheWay := uint32(max(int32(sent-seen), 0))
	return granted - min(onTheWay, granted)
}

// writeFlow fills in the session's part of p.
func (c *conn) writeFlow(s *session, p wire.Flow) error {
	p.NextIncomingID, p.IncomingWindow = s.nextIncomingID.Load(), ownWindow
	p.NextOutgoingID, p.OutgoingWindow = s.nextOutgoingID, ownWindow
	p.Encode(c.encoder.StartFrame())
	return c.writeFrame(s.channel, 0)
}
