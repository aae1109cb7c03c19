package check

import "time"

// clockGrain allows for brokers that round times down to the millisecond, once
// for the send and once for the delay.
const clockGrain = 2 * time.Millisecond

type schedule struct {
	delay, period time.Duration
	repeat        uint32
}

// due returns the time of an occurrence, counting from 0, if the broker took the
// message at start. It returns never for a time beyond any run.
func (sc schedule) due(start time.Duration, occurrence uint32) time.Duration {
	n := min(occurrence, sc.repeat)
	if float64(start)+float64(sc.delay)+float64(n)*float64(sc.period) > float64(horizon) {
		return never
	}
	return start + sc.delay + time.Duration(n)*sc.period
}

// occurrences returns how often each copy of m is meant to be delivered.
func (s *stream) occurrences(m *message) uint64 {
	if !m.scheduled {
		return 1
	}
	return uint64(s.schedules[m.slot].repeat) + 1
}

// latestDue returns the latest that the delivery in hand can have been due: every
// delivery so far may have been a new occurrence, and the broker may have taken
// the message just as it confirmed it.
func (s *stream) latestDue(m *message, r *receipt) time.Duration {
	return s.schedules[m.slot].due(m.confirmedAt, r.deliveries)
}

// earliestDue is the opposite bound: only a confirmed acknowledgement shows that
// an occurrence is over, and the broker may have taken the message as it was sent.
func (c *conn) earliestDue(m *message, r *receipt) time.Duration {
	over := r.spent / max(m.copies, 1)
	if c.run.terms.allowDuplicates() || c.mayPredateAck(r) {
		over = 0
	}
	return c.stream.schedules[m.slot].due(m.sentAt, over)
}

// judgeSchedule judges a delivery of a scheduled message for early and late.
func (c *conn) judgeSchedule(m *message, r *receipt) {
	if !m.scheduled {
		return
	}
	s, now, slack := c.stream, c.run.now, c.run.terms.maxLateness
	if now+clockGrain < c.earliestDue(m, r) {
		s.report(cause{class: Early, sub: c.sub, what: "arrived ahead of schedule"}, m)
	}
	mayBeRedelivery := uint64(r.deliveries) >= s.occurrences(m)
	if due := s.latestDue(m, r); !mayBeRedelivery && now-due > slack && s.unexcused(consumers, due, now) > slack {
		s.report(cause{class: Late, sub: c.sub, what: "arrived more than " + slack.String() + " behind schedule"}, m)
	}
}

// dueAfterDrain reports whether m's last occurrence had less than the drain's
// quiet period in which to arrive.
func (s *stream) dueAfterDrain(m *message) bool {
	if !m.scheduled {
		return false
	}
	sc := s.schedules[m.slot]
	return sc.due(m.confirmedAt, sc.repeat) > s.drain.endedAt-s.drain.quiet
}
