package check

import (
	"fmt"
	"time"

	"github.com/mqchaos/mqchaos/harness/internal/event"
)

// An attempt is one send of a message.
type attempt struct {
	stream  *stream
	message *message
	beganAt time.Duration
}

func (c *conn) send(e *event.Event) (err error) {
	s, now := c.stream, c.run.now
	if e.Stream != "" {
		if s, err = c.run.stream(e.Stream); err != nil {
			return err
		}
	}
	m := s.message(e.Msg)
	switch {
	case m == nil:
		m = s.addMessage(e, c.client)
	case m.sum != e.Sum:
		return fmt.Errorf("message %d was sent before with another sum; only a retry may repeat an id", e.Msg)
	default:
		s.counts.Retries++
	}
	s.lastConfirmAt, s.lastTroubleAt = min(s.lastConfirmAt, now), now
	s.drain.undo("a message was sent after it began")
	s.overlapFaults()

	a := attempt{s, m, now}
	if m.staged = e.Tx != 0; m.staged {
		return c.stageSend(e.Tx, a)
	}
	m.copies++
	// The next reply could be to an earlier attempt that is still open.
	if _, open := c.attempts[e.Msg]; !open {
		c.attempts[e.Msg] = a
		c.addInFlight(1)
	}
	return nil
}

func (s *stream) addMessage(e *event.Event, producer string) *message {
	slot := s.index.add(e.Msg)
	m := s.messages.at(slot)
	*m = message{
		id: e.Msg, slot: slot, sum: e.Sum, sentAt: s.run.now, confirmedAt: never,
		lane:      s.laneID(lane{producer, e.Key, e.Priority, e.NonPersistent, e.TTL > 0}),
		scheduled: e.Delay > 0 || e.Repeat > 0,
	}
	if m.scheduled {
		s.schedules[slot] = schedule{e.Delay, e.Period, e.Repeat}
	}
	return m
}

func (c *conn) endAttempt(e *event.Event) error {
	a, ok := c.attempts[e.Msg]
	if !ok {
		return fmt.Errorf("no send of message %d awaits an outcome on connection %d", e.Msg, e.Conn)
	}
	delete(c.attempts, e.Msg)
	c.addInFlight(-1)
	if e.Kind == event.Confirmed {
		a.stream.confirm(a.message)
		c.judgeSplitBrain(a.beganAt)
		return nil
	}
	a.stream.lastTroubleAt = c.run.now
	if e.Kind == event.Refused {
		a.message.copies--
		a.stream.judgeRefusal(a.message)
	}
	return nil
}

func (s *stream) confirm(m *message) {
	s.endConfirmPause(s.run.now)
	if m.confirmed() {
		return
	}
	m.confirmedAt = s.run.now
	if s.drain.complete {
		s.drain.undo("a send was confirmed after it ended")
	}
	for _, sub := range s.subs {
		sub.expect(m)
	}
}

func (s *stream) countSends() {
	for m := range s.allMessages {
		s.counts.Sent++
		switch {
		case m.confirmed():
			s.counts.Confirmed++
		case m.copies > 0 || m.staged:
			s.counts.Unknown++
		default:
			s.counts.Refused++
		}
	}
}
