package check

import "slices"

// evidence is what the history shows of one part of a transaction.
type evidence uint8

const (
	unclear evidence = iota
	applied
	missing
)

// judgeUncommitted reports a delivery that only an uncommitted send can explain.
func (s *stream) judgeUncommitted(m *message) {
	if m.staged && m.copies == 0 {
		s.report(cause{class: TornTransaction, what: "arrived with no commit"}, m)
	}
}

// judgeTransactions reports each transaction that surely took effect in one part
// and surely did not in another, whether or not its commit was answered.
func (s *stream) judgeTransactions() {
	for _, tx := range s.run.transactions {
		if tx.commitAt == never || tx.outcome == rolledBack || !tx.isTorn() {
			continue
		}
		for _, a := range slices.Concat(tx.sends, tx.acks) {
			if a.stream == s {
				s.findings = append(s.findings, finding{
					class: TornTransaction, what: "belonged to a transaction that took effect only in part",
					id: a.message.id, sentAt: a.message.sentAt, from: tx.commitAt, to: never, pivot: tx.commitAt,
				})
			}
		}
	}
}

func (tx *transaction) isTorn() bool {
	var shown [missing + 1]bool
	for _, a := range tx.sends {
		m := a.message
		// With a retry, what arrived may have come from the other attempt.
		shown[applied] = shown[applied] || m.seen && m.copies == 1
		shown[missing] = shown[missing] || a.stream.surelyMissing(m)
	}
	for _, a := range tx.acks {
		shown[tx.evidenceOfAck(a)] = true
	}
	return shown[applied] && shown[missing]
}

func (s *stream) surelyMissing(m *message) bool {
	if _, held := s.holders[m.slot]; held || !s.drain.complete || !s.isPlain(m) {
		return false
	}
	return slices.ContainsFunc(s.subs, func(sub *subscription) bool {
		r := sub.receipts.at(m.slot)
		return sub.wants(m) && r.deliveries == 0 && !r.expired && !r.deadLettered
	})
}

// evidenceOfAck reasons from what became of the message: if the acknowledgement
// took effect it never came back, and if not it did.
func (tx *transaction) evidenceOfAck(a attempt) evidence {
	s, m, sub := a.stream, a.message, tx.conn.sub
	r := sub.receipts.at(m.slot)
	if m.copies != 1 || !sub.durable || !s.isPlain(m) || r.deadLettered || r.expired {
		return unclear
	}
	last, repeated := sub.repeats[m.slot]
	if !repeated || last.conn == tx.conn && last.at < a.beganAt {
		// A connection that is still open may hold the message and await the outcome.
		released := tx.outcome == committed || tx.conn.closed
		if _, held := s.holders[m.slot]; released && s.drain.complete && r.acks == 1 && !held {
			return applied
		}
		return unclear
	}
	cameBack := last.at > tx.commitAt && (last.conn == tx.conn || last.conn.openedAt > tx.commitAt)
	if cameBack && !s.run.terms.allowDuplicates() {
		return missing
	}
	return unclear
}
