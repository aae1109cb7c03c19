package network

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/fields"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	"github.com/mqchaos/mqchaos/brokerimg/internal/transport"
)

// link is one end of a link's connection. After the handshake both ends are alike: each may forward,
// receive or both.
type link struct {
	*transport.Conn
	outbox   *transport.Outbox[outgoing]
	id       broker.LinkID
	peerName string
	terms    Terms
	receives bool

	session   *broker.Session
	forwarder *broker.Forwarder
	receiver  *broker.Receiver

	// The writer's.
	scratch, lastDemand []byte

	// For the broker's callbacks, which its mutex orders.
	resumed     bool
	unannounced *broker.Receiver
}

// outgoing is a frame to write. Its body is either ready, or made by the writer from the other fields.
type outgoing struct {
	kind     frameType
	body     []byte
	number   uint64
	refusal  error
	transfer *broker.Transfer
	receiver *broker.Receiver
}

func newLink(conn *transport.Conn) *link {
	l := &link{Conn: conn}
	_, _ = conn.Out.WriteString(preamble) // goes out with the first frame
	l.outbox = transport.NewOutbox(conn, l.write)
	return l
}

func (l *link) close() {
	if l.session != nil {
		l.session.Close()
	}
	l.outbox.Close()
}

func (l *link) send(kind frameType, body []byte) { l.outbox.Push(outgoing{kind: kind, body: body}) }

// serve reads frames until the link breaks.
func (l *link) serve() error {
	log := l.Log.With("link", l.id.Name, "peer", l.peerName)
	log.Info("link up", "forwards", l.forwarder != nil, "receives", l.receives)
	l.outbox.KeepAlive(silenceLimit/3, outgoing{kind: pingFrame})
	for {
		kind, r, err := readFrame(l.Conn, maxFrameBytes)
		if err == nil {
			err = l.handle(kind, &r)
		}
		if err != nil {
			log.Info("link down", "reason", err)
			return err
		}
	}
}

func (l *link) handle(kind frameType, r *fields.Reader) error {
	switch {
	case kind == pingFrame:
	case kind == goodbyeFrame:
		return fmt.Errorf("the peer ended the link: %s", r.Text())
	case kind == demandFrame && l.forwarder != nil:
		if demands := fields.ReadList(r, broker.ReadDemand); r.Err() == nil {
			l.forwarder.SetDemand(demands)
		}
	case kind == answerFrame && l.forwarder != nil:
		if number, refusal := readAnswer(r); r.Err() == nil {
			l.forwarder.Answered(number, refusal)
		}
	case kind == resumeFrame && l.receives && l.receiver == nil:
		return l.resume(r)
	case kind == transferFrame && l.receiver != nil:
		return l.take(r)
	case kind == forgetFrame && l.receiver != nil:
		l.receiver.Forget(r.Uint())
	default:
		return fmt.Errorf("unexpected frame of type %d", kind)
	}
	return r.Err()
}

func (l *link) resume(r *fields.Reader) (err error) {
	options := broker.ReceiveOptions{
		Generation:    broker.Generation{Epoch: r.Uint(), Serial: r.Uint()},
		Pinned:        fields.ReadList(r, (*fields.Reader).Uint),
		Filter:        l.terms.Filter,
		DemandChanged: l.announce,
		Displaced:     l.StopReading,
	}
	if err := r.Err(); err != nil {
		return err
	}
	l.receiver, err = l.session.Receive(l.id, options)
	return err
}

// announce sends this end's demand. On a duplex link that waits for this end's resume frame: the peer
// announces only after that, and a message that it forwarded sooner would arrive before the news of the
// temporary destination for its reply.
func (l *link) announce(from *broker.Receiver) {
	if l.forwarder != nil && !l.resumed {
		l.unannounced = from
		return
	}
	l.outbox.Push(outgoing{kind: demandFrame, receiver: from})
}

func (l *link) take(r *fields.Reader) error {
	number := r.Uint()
	m, err := message.Decode(r.Rest())
	if err != nil {
		return err
	}
	l.receiver.Take(number, m, func(refusal error) {
		l.outbox.Reply(outgoing{kind: answerFrame, number: number, refusal: refusal}, 0)
	})
	return nil
}

func readAnswer(r *fields.Reader) (number uint64, refusal error) {
	number = r.Uint()
	if code := broker.Code(r.Uint()); code != 0 {
		refusal = &broker.Error{Code: code, Text: r.Text()}
	}
	return number, refusal
}

func (l *link) write(item outgoing) error {
	body := l.scratch[:0]
	switch item.kind {
	case transferFrame:
		m, err := item.transfer.Message()
		if errors.Is(err, broker.ErrWithdrawn) {
			return nil
		} else if err != nil {
			return err
		}
		body = m.Append(fields.AppendUints(body, item.transfer.Number))
	case answerFrame:
		code := broker.CodeOf(item.refusal)
		if item.refusal != nil && code == 0 {
			return item.refusal // in doubt, so the source must ask again
		}
		if body = fields.AppendUints(body, item.number, uint64(code)); code != 0 {
			body = fields.AppendText(body, item.refusal.Error())
		}
	case forgetFrame:
		body = fields.AppendUints(body, item.number)
	case demandFrame:
		// Each end announces when it hears an announcement, so only a change may be sent.
		if body = fields.AppendList(body, item.receiver.Demand(), broker.Demand.Append); bytes.Equal(body, l.lastDemand) {
			return nil
		}
		l.lastDemand = bytes.Clone(body)
	default:
		return writeFrame(l.Out, item.kind, item.body)
	}
	if cap(body) <= transport.BufferBytes {
		l.scratch = body
	}
	return writeFrame(l.Out, item.kind, body)
}
