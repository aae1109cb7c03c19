package check_test

import (
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// nextSend returns a message to retry or a new one, and notes the attempt.
func (s *simulation) nextSend(l *link, tx uint64) uint64 {
	s.lastID++
	id := s.lastID
	if c := l.client; len(c.retry) > 0 {
		id, c.retry = c.retry[0], c.retry[1:]
	}
	s.attempts[id]++
	l.open = append(l.open, id)
	s.record(event.Event{Kind: event.Send, Conn: l.id, Msg: id, Sum: uint32(id), Tx: tx})
	return id
}

func (s *simulation) produce(l *link) {
	if l.client.batch > 0 {
		s.produceTransaction(l)
		return
	}
	id := s.nextSend(l, 0)
	l.toBroker(func() {
		stored, reply := &entry{id: id}, event.Confirmed
		if s.oneIn(20) {
			reply = event.Refused
		} else {
			s.queue = append(s.queue, stored)
		}
		l.toClient(func() {
			l.open = l.open[1:]
			s.note(l, reply, id)
			if s.attempts[id] == 1 {
				s.betrayReply(stored, reply)
			}
		})
	})
}

// betrayReply commits the defects that a client can know of only if it saw the reply.
func (s *simulation) betrayReply(e *entry, reply event.Kind) {
	switch {
	case reply == event.Refused && s.misbehave(check.RefusedDelivered, e.id):
		s.queue = append(s.queue, e)
	case reply == event.Refused:
	case !s.seen[e.id] && s.misbehave(check.Lost, e.id):
		s.queue = slices.DeleteFunc(s.queue, func(other *entry) bool { return other == e })
	case s.misbehave(check.Outage, 0):
		s.now += 2 * time.Second
	case !s.healed && s.misbehave(check.SplitBrain, 0):
		prober := &client{name: "prober", role: event.Producer}
		active, standby := s.dial(prober, s.active), s.dial(prober, s.standby)
		for _, l := range []*link{active, standby, active} {
			id := s.nextSend(l, 0)
			s.queue = append(s.queue, &entry{id: id})
			s.note(l, event.Confirmed, id)
		}
	}
}

func (s *simulation) produceTransaction(l *link) {
	l.transactions++
	tx, entries := l.transactions, []*entry{}
	for range l.client.batch {
		entries = append(entries, &entry{id: s.nextSend(l, tx)})
	}
	s.record(event.Event{Kind: event.Commit, Conn: l.id, Tx: tx})
	l.toBroker(func() {
		reply := event.RolledBack
		if !s.oneIn(20) {
			reply, s.queue = event.Committed, append(s.queue, entries...)
		}
		l.toClient(func() {
			l.open = l.open[len(entries):]
			s.record(event.Event{Kind: reply, Conn: l.id, Tx: tx})
			last := entries[len(entries)-1]
			if reply == event.Committed && s.attempts[entries[0].id] == 1 && !s.seen[last.id] && s.misbehave(check.TornTransaction, last.id) {
				s.queue = slices.DeleteFunc(s.queue, func(e *entry) bool { return e == last })
			}
		})
	})
}

func (s *simulation) dispatch(l *link) {
	held := 0
	for _, e := range s.queue {
		if e.holder == l {
			held++
		}
	}
	next := slices.IndexFunc(s.queue, func(e *entry) bool { return e.holder == nil })
	if next < 0 || held >= l.client.window {
		return
	}
	// The defect of order is lasting, since no one swap is sure to be provable.
	if s.defect == check.Reordered && s.queue[len(s.queue)-1].holder == nil {
		next, s.injected = len(s.queue)-1, true
	}
	e := s.queue[next]
	e.holder, s.seen[e.id] = l, true
	l.toClient(func() { s.consume(l, e) })
}

func (s *simulation) consume(l *link, e *entry) {
	switch {
	case s.misbehave(check.Phantom, 1<<40):
		s.note(l, event.Deliver, s.victim)
	case s.misbehave(check.Corrupt, e.id):
		s.record(event.Event{Kind: event.Deliver, Conn: l.id, Msg: e.id, Sum: uint32(e.id) + 1})
	}
	s.note(l, event.Deliver, e.id)
	s.note(l, event.Ack, e.id)
	l.toBroker(func() {
		s.queue = slices.DeleteFunc(s.queue, func(other *entry) bool { return other == e })
		l.toClient(func() {
			s.note(l, event.Acked, e.id)
			if s.attempts[e.id] == 1 && s.misbehave(check.Duplicate, e.id) {
				s.note(l, event.Deliver, e.id)
			}
		})
	})
}
