package check

import (
	"slices"
	"time"
)

// A repeat describes the latest deliveries of a message that arrived more than once.
type repeat struct {
	conn *conn // of the latest delivery
	at   time.Duration
	// These count within the latest series: deliveries on one connection with no fault in between.
	deliveryCount, ackCount, duplicateCount uint64
}

// countLegalCopies returns how often m may be consumed. Every attempt that was not refused
// may have left a copy with a broker, but a service must put each id out once.
func (s *stream) countLegalCopies(m *message) uint64 {
	copies := uint64(m.copies)
	if s.service {
		copies = min(copies, 1)
	}
	return copies * s.occurrences(m)
}

// judgeRepeat judges a delivery that is not the first. Each copy may come again and again until
// it is used up: by a confirmed acknowledgement or, within one series, by any acknowledgement.
func (c *conn) judgeRepeat(m *message, r *receipt, flagged bool) {
	s := c.stream
	series, repeated := c.sub.repeats[m.slot]
	if !c.continuesSeries(r) || flagged && c.isRecovering() {
		series = repeat{}
	} else if !repeated {
		series = repeat{deliveryCount: 1, ackCount: uint64(min(r.acks, 1))}
	}
	series.conn, series.at = c, c.run.now
	series.deliveryCount++

	afterConfirmedAck := r.spent > 0 && !c.mayPredateAck(r)
	if afterConfirmedAck {
		r.freshOn = c.number
	}
	limit := s.countLegalCopies(m)
	switch {
	case limit > 0 && afterConfirmedAck && uint64(r.spent) >= limit:
		c.reportDuplicate(m, &series, "arrived again after a confirmed acknowledgement")
	case limit > 0 && series.ackCount >= limit:
		c.reportDuplicate(m, &series, repeatedOnConnection)
	case uint64(r.deliveries) >= s.occurrences(m):
		s.counts.Redelivered++
	}
	c.sub.repeats[m.slot] = series
}

const repeatedOnConnection = "arrived twice on one connection with no fault in between"

// judgeAck judges an acknowledgement outside a transaction, before it is counted. A repeat that
// arrived ahead of the first acknowledgement could have followed a rejection, which has no line.
// Once the client acknowledges both deliveries, it did not.
func (c *conn) judgeAck(m *message, r *receipt) {
	s := c.stream
	if r.acks == 0 && r.epoch != 0 {
		s.checkedPerConnection.add(s.faulted)
	}
	if r.deliveries < 2 || r.deliveredOn != c.number {
		return
	}
	series := c.sub.repeats[m.slot]
	series.ackCount = min(series.ackCount+1, series.deliveryCount)
	if limit := s.countLegalCopies(m); limit > 0 && series.ackCount > limit+series.duplicateCount {
		s.counts.Redelivered--
		c.reportDuplicate(m, &series, repeatedOnConnection)
	}
	c.sub.repeats[m.slot] = series
}

func (c *conn) reportDuplicate(m *message, series *repeat, description string) {
	s, terms := c.stream, &c.run.terms
	s.counts.Duplicates++
	series.duplicateCount++
	if terms.allowDuplicates() && (!terms.noDuplicatesPerConnection || series.deliveryCount < 2) {
		return
	}
	if c.store {
		description = "ended in the store more than once"
	}
	s.reportAt(cause{class: Duplicate, sub: c.sub, what: description}, m, series.at)
}

// continuesSeries reports whether a delivery now follows the last one on the same connection with
// no fault in between. A rollback brings messages back too, so transactions rule a series out.
func (c *conn) continuesSeries(r *receipt) bool {
	return r.deliveredOn == c.number && r.epoch != 0 && r.epoch == c.getEpoch() && len(c.transactions) == 0
}

// recoveryTimeout is how long a cluster may take to act on a heal, as when a node rejoins.
const recoveryTimeout = time.Minute

// isRecovering reports whether the connection has just lived through a fault. A cluster may take
// back its messages only after the heal, and then flags them as redelivered.
func (c *conn) isRecovering() bool {
	return c.openedAt < c.run.lastHealAt && c.run.now-c.run.lastHealAt < recoveryTimeout
}

// getEpoch returns the run's epoch, or 0 while a fault could make a correct broker deliver again
// on this connection. A crash that preceded the connection cannot, and no fault excuses a store.
func (c *conn) getEpoch() uint32 {
	if c.store {
		return 1
	}
	// The list is in order of beginning, and keeps every crash of a history that has no heal lines.
	unhealed := c.run.unhealed
	disturbed := slices.ContainsFunc(c.run.striking, func(f *fault) bool { return !f.onService })
	if disturbed || len(unhealed) > 0 && unhealed[len(unhealed)-1].beganAt > c.openedAt {
		return 0
	}
	return c.run.epoch
}

// mayPredateAck reports whether the delivery just read could have left the broker
// before the last confirmed acknowledgement. That takes another connection, open
// by then, which has not yet carried anything that was sent later.
func (c *conn) mayPredateAck(r *receipt) bool {
	return c.number != r.spentOn && c.openedAt < r.spentAt && c.newestSentAt < r.spentAt
}

// spend notes a confirmed acknowledgement. One copy can be out on two connections
// and be acknowledged on both, so a further one counts only if it is surely of
// another copy.
func (c *conn) spend(r *receipt) {
	if r.spent == 0 || c.number == r.spentOn || c.number == r.freshOn {
		r.spent++
		r.spentOn, r.spentAt, r.freshOn = c.number, c.run.now, 0
	}
}
