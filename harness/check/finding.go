package check

import (
	"slices"
	"time"
)

// A cause is what the findings in one [Anomaly] have in common, besides a fault.
type cause struct {
	class Class
	sub   *subscription
	node  string
	// what continues "3 messages ...", or for an incident is a clause of its own.
	what     string
	incident bool
}

// A finding is one violation. Its fault is chosen at the end, when all are known.
type finding struct {
	cause
	id              uint64
	sentAt          time.Duration
	from, to, pivot time.Duration // see blame
	fault           *fault        // if set, it takes the place of the one that blame would choose
}

// report notes a violation that shows now, and blames the latest fault in m's life.
func (s *stream) report(c cause, m *message) { s.reportAt(c, m, s.run.now) }

// reportAt is report for a violation that showed at an earlier time.
func (s *stream) reportAt(c cause, m *message, at time.Duration) {
	s.findings = append(s.findings, finding{cause: c, id: m.id, sentAt: m.sentAt, from: m.sentAt, to: at, pivot: at})
}

// reportMissing blames the fault nearest to the send, unless the message's way through a service shows more.
func (s *stream) reportMissing(c cause, m *message) {
	missing := finding{cause: c, id: m.id, sentAt: m.sentAt, from: m.sentAt, to: never, pivot: m.sentAt}
	if s.service {
		missing.to, missing.fault = 0, s.findServiceFault(c.sub, m)
	}
	s.findings = append(s.findings, missing)
}

// findServiceFault returns the fault that took a message from a service, or nil. A service
// may lag by several faults, so that is the last one before a later message came out.
// A message that a store listed and then lost is charged to that store's next fault.
func (s *stream) findServiceFault(sub *subscription, m *message) (latest *fault) {
	store := sub.order.current
	vanished := store != nil && store.store && sub.receipts.at(m.slot).deliveries > 0
	for f := range s.faults {
		switch {
		case f.healedAt < m.sentAt:
		case vanished && slices.Contains(f.nodes, store.node.name):
			return f
		case s.exposures.at(f.number).newestDeliveredSentAt < m.sentAt, vanished && latest == nil:
			latest = f
		}
	}
	return latest
}

// incident makes a finding that concerns no one message.
func incident(c cause, from, to time.Duration) finding {
	c.incident = true
	return finding{cause: c, sentAt: never, from: from, to: to, pivot: to}
}
