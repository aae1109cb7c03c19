package traffic

import (
	"errors"
	"maps"
	"slices"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/history"
)

// A producer sends each id that it takes until the broker confirms or refuses it.
type producer struct {
	*Traffic
	name    string
	ids     <-chan uint64 // nil once it is closed.
	unknown []uint64      // To be sent again, before anything new.

	transactions int // Begun so far, over all connections.
}

type outcome struct {
	id  uint64
	err error
}

func (p *producer) run() {
	p.stayConnected(history.Client{Stream: p.Stream, Name: p.name, Role: history.Producer}, p.sending, p.serve)
}

func (p *producer) message(id uint64) (client.Message, history.Message) {
	message, entry := newMessage(id, p.BodySize, !p.NonPersistent)
	message.TTL, entry.TTL, entry.Key = p.TTL, p.TTL, p.key(id)
	maps.Copy(message.Properties, p.label(entry.Key))
	p.fill(&message, id)
	if p.Body != "" || len(p.checkedHeaders) > 0 {
		entry.Sum = checksum(message, p.checkedHeaders...)
	}
	p.Schedule.apply(message)
	p.Schedule.record(&entry)
	return message, entry
}

func (p *producer) serve(l link) error {
	p.ledger.producerJoined()
	defer p.ledger.producerLeft()
	if _, jms := l.Conn.(client.JMSConn); !jms && (p.TTL > 0 || p.SendTimeout > 0) {
		return p.lacks(p.Send, "time to live or send timeout")
	}
	if p.Transaction > 0 {
		return p.serveTransactions(l)
	}
	return p.serveSends(l)
}

func (p *producer) serveSends(l link) error {
	outcomes := make(chan outcome, p.InFlight)
	inFlight := 0
	send := func(id uint64) {
		inFlight++
		message, entry := p.message(id)
		l.send(p.Send.Destination, message, entry, func(err error) { outcomes <- outcome{id, err} })
	}

	var broken error
	for broken == nil && (p.ids != nil || inFlight > 0 || len(p.unknown) > 0) {
		slices.Sort(p.unknown)
		for _, id := range p.unknown {
			send(id)
		}
		p.unknown = nil

		next := p.ids
		if inFlight == p.InFlight {
			next = nil
		}
		select {
		case id, more := <-next:
			if !more {
				p.ids = nil
				continue
			}
			p.ledger.sending(id, p.key(id))
			send(id)
		case o := <-outcomes:
			inFlight--
			broken = p.settle(l, o)
		case <-l.Done():
			broken = l.Err()
		}
	}
	l.Close() // Answers whatever is still in flight.
	for range inFlight {
		_ = p.settle(l, <-outcomes) // The first error is the cause.
	}
	return broken
}

// settle returns an error if the connection must be given up.
func (p *producer) settle(l link, o outcome) error {
	switch {
	case o.err == nil:
		p.ledger.confirmed(o.id, l.node)
	case errors.Is(o.err, client.ErrRefused):
		p.ledger.refused(o.id, o.err)
	default:
		p.unknown = append(p.unknown, o.id)
		p.ledger.unanswered(o.err)
		if !errors.Is(o.err, client.ErrSendTimeout) {
			return o.err
		}
	}
	return nil
}
