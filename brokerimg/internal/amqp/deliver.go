package amqp

import (
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/mapping"
	"github.com/mqchaos/mqchaos/brokerimg/internal/amqp/wire"
	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// maxTransferOverhead is the most that the broker's transfer frames hold besides their payload.
const maxTransferOverhead = 64

// backlog is what a session has to transfer when the client's window lets it. It is the writer's.
type backlog struct {
	// The message that is under way, if link is set.
	link     *link
	transfer wire.Transfer
	pieces   [][]byte
	bytes    int
	encoder  mapping.Encoder // backs pieces
	size     int             // of the whole message
	parked   int             // what it counts for in the connection's parkedBytes

	waiting []offered
}

type offered struct {
	link     *link
	delivery *broker.Delivery
}

// drop forgets a link's deliveries, which the core took back when the link ended.
func (c *conn) drop(l *link) {
	b := &l.session.backlog
	if b.link == l {
		c.finish(b)
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(o offered) bool { return o.link == l })
}

func (c *conn) finish(b *backlog) {
	if b.parked > 0 {
		c.parkedBytes, b.parked = c.parkedBytes-b.parked, 0
		c.Park(c.parkedBytes)
	}
	b.link, b.pieces = nil, nil
	b.encoder.Reset()
}

// offer sends a delivery, or sets it aside while the session's window is shut. While the window is
// open the backlog is empty, so nothing is overtaken.
func (c *conn) offer(l *link, d *broker.Delivery) error {
	s := l.session
	switch {
	case l.gone():
		return nil
	case s.window == 0:
		s.backlog.waiting = append(s.backlog.waiting, offered{l, d})
		return nil
	}
	if err := c.start(l, d); err != nil {
		return err
	}
	return c.pump(s)
}

// pump works off the backlog for as long as the window is open.
func (c *conn) pump(s *session) (err error) {
	b := &s.backlog
	for s.window > 0 && err == nil {
		switch {
		case b.link != nil:
			err = c.writeTransfer(s)
		case len(b.waiting) > 0:
			next := b.waiting[0]
			b.waiting[0], b.waiting = offered{}, b.waiting[1:]
			err = c.start(next.link, next.delivery)
		default:
			return nil
		}
	}
	if err == nil && b.link != nil && b.parked == 0 {
		return c.park(b)
	}
	return err
}

// park counts a message that stays in memory until the client opens its session's window.
func (c *conn) park(b *backlog) error {
	b.parked = b.size
	c.parkedBytes += b.parked
	c.Park(c.parkedBytes)
	// A message may have come over a connector with a higher limit than this one's.
	if limit := maxPartialMessages * transport.DefaultLimits().MaxMessageBytes; c.parkedBytes > limit {
		return c.hangUp(wire.Errorf(wire.ConnectionForced, "the connection's shut windows hold back more than %d bytes of unfinished messages", limit))
	}
	return nil
}

// start makes d the message that is under way, unless it is to be skipped.
func (c *conn) start(l *link, d *broker.Delivery) error {
	k, b := l.consumer, &l.session.backlog
	ready, err := c.prepare(l, d)
	if err != nil {
		return err
	}
	var id uint32
	if ready && k.presettled {
		ready = c.Settle(d, broker.Accepted) // at most once, by the client's choice
	}
	if ready {
		id, ready = l.session.unsettled.add(l, d)
	}
	if !ready {
		c.finish(b)
		k.handled++
		return c.advance(l)
	}
	k.credit--
	k.deliveryCount++
	b.link, b.transfer = l, wire.Transfer{Handle: l.handle, DeliveryID: wire.Some(id), Settled: k.presettled}
	return nil
}

// prepare encodes d's message into the backlog, or gives d back.
func (c *conn) prepare(l *link, d *broker.Delivery) (ready bool, err error) {
	k, b := l.consumer, &l.session.backlog
	if k.credit == 0 { // taken back while d was on its way
		c.Settle(d, broker.Released)
		return false, nil
	}
	m, err := c.Load(d)
	if m == nil {
		return false, err
	}
	if b.pieces, err = b.encoder.Encode(m, uint32(d.Redeliveries), time.Now().UnixMilli()); err != nil {
		return false, c.hangUp(wire.Errorf(wire.InternalError, "%v", err))
	}
	b.bytes, b.size = 0, d.Size()
	for _, piece := range b.pieces {
		b.bytes += len(piece)
	}
	if k.maxMessageBytes == 0 || uint64(b.bytes) <= k.maxMessageBytes {
		return true, nil
	}
	// The message stays for a consumer that can take it. The reader tidies up at the client's detach.
	l.over.Store(true)
	k.core.Close(l.seenThrough(true))
	c.FlushLater()
	return false, c.writeDetach(l, k.durableName == "", wire.Errorf(wire.MessageSizeExceeded,
		"message %q has %d bytes, and the link takes %d", m.ID, b.bytes, k.maxMessageBytes))
}

// writeTransfer writes the next frame of the message that is under way.
func (c *conn) writeTransfer(s *session) error {
	b := &s.backlog
	size := min(b.bytes, c.peerFrameBytes-maxTransferOverhead)
	b.bytes -= size
	b.transfer.More = b.bytes > 0
	b.transfer.Encode(c.encoder.StartFrame())
	err := c.writeFrame(s.channel, size)
	for size > 0 && err == nil {
		var written int
		written, err = c.Out.Write(b.pieces[0][:min(size, len(b.pieces[0]))])
		size -= written
		if b.pieces[0] = b.pieces[0][written:]; len(b.pieces[0]) == 0 {
			b.pieces = b.pieces[1:]
		}
	}
	s.nextOutgoingID++
	s.window--
	if err != nil || b.transfer.More {
		return err
	}
	l := b.link
	c.finish(b)
	l.consumer.handled++
	return c.advance(l)
}
