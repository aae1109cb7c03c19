package check

// account settles what each subscription was owed. A confirmed message is lost if,
// after a complete drain, it was never acknowledged, and was not seen to expire
// or be dead-lettered as declared. An attempt to acknowledge is enough, since the
// broker may have acted on it and died before it could reply.
func (s *stream) account() []Subscription {
	var accounts []Subscription
	for _, sub := range s.subs {
		account := Subscription{Name: sub.name, Durable: sub.durable, Delivered: sub.delivered}
		for m := range s.allMessages {
			r := sub.receipts.at(m.slot)
			if r.spent > 0 {
				s.confirmedAckCount++
			} else if r.acks > 0 {
				s.blind.unanswered++
			}
			if !m.confirmed() || !sub.wants(m) {
				continue
			}
			account.Owed++
			if fate := sub.settle(m, r); fate != "" {
				account.Lost++
				s.reportMissing(cause{class: Lost, sub: sub, what: fate}, m)
			}
		}
		s.owed += account.Owed
		s.counts.Delivered += account.Delivered
		s.counts.Lost += account.Lost
		if s.fanout {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

// settle tallies the fate of an owed message. If that was loss, it says how.
func (sub *subscription) settle(m *message, r *receipt) (loss string) {
	s := sub.stream
	lane, terms := &s.lanes[m.lane], &s.run.terms
	switch {
	case uint64(r.acks) >= s.occurrences(m):
	case r.expired && lane.mortal:
		s.counts.Expired++
	case r.expired:
		s.counts.Expired++
		return "expired without a time to live"
	case r.deadLettered:
		s.counts.DeadLettered++
		if !terms.allowDeadLetters {
			return "ended on a dead letter queue"
		}
	case sub.judgeStuck(m, r):
		s.counts.Stuck++
	case !s.drain.complete:
		s.blind.missing++
	case s.dueAfterDrain(m):
		s.blind.notYetDue++
	case lane.nonPersistent && !terms.asIfDurable && s.blame(m.sentAt, never, m.sentAt) != nil:
		s.counts.Dropped++
	case r.deliveries == 0:
		return "never arrived"
	case r.acks == 0:
		return "arrived, went unacknowledged and never came back"
	default:
		return "repeated less often than scheduled"
	}
	return ""
}
