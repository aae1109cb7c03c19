package broker

import (
	"strings"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// retryDelay is how long a message that cannot be dead-lettered waits before it is ready again.
const retryDelay = time.Second

type letterKind uint8

const (
	expiredLetter letterKind = iota
	rejectedLetter
)

// retire takes a message out of service: it moves to its dead letter destination in one atomic group
// or, if the policy says so, is dropped. If it can go nowhere it stays in q, and retire returns false.
func (b *Broker) retire(q *queue, id uint64, e entry, m *message.Message, kind letterKind, cause string) bool {
	strategy := &b.policyFor(m.Destination).DeadLetter
	target := strategy.destinationFor(m.Destination, q)
	alreadyThere := target == m.Destination
	if !strategy.wants(q, &e, m, kind) || (alreadyThere && kind == expiredLetter) {
		b.discard(q, id, e)
		return true
	}
	if alreadyThere {
		b.enqueueAfter(retryDelay, q, id, e)
		return false
	}
	placements, err := b.route(nil, strategy.letter(m, target, cause), nil)
	isRouted := err == nil
	if isRouted {
		err = b.reserveMove(b.countJournalBytes(placements))
	}
	if err != nil {
		if !b.stalledLetters {
			b.log.Warn("cannot dead-letter; messages stay where they are", "to", target.String(), "error", err)
		}
		b.stalledLetters = true
		if isRouted && kind == expiredLetter {
			b.deferExpiry(q, id, e)
		} else {
			b.enqueueAfter(retryDelay, q, id, e)
		}
		return false
	}
	b.stalledLetters = len(b.deferredExpiries.entries) > 0
	if q.subscription != nil && e.content != nil && !strategy.isPerSubscriber() {
		e.content.deadLettered = true
	}
	b.discard(q, id, e)
	b.placeAll(placements)
	q.totals.DeadLettered++
	b.adviseAbout("MessageDLQd", m)
	return true
}

func (s *DeadLetter) isPerSubscriber() bool { return s.Individual != nil && s.Individual.PerSubscriber }

func (s *DeadLetter) wants(q *queue, e *entry, m *message.Message, kind letterKind) bool {
	switch {
	case s.Discard, q.isLiveSubscription():
		return false
	case q.subscription != nil && e.content != nil && e.content.deadLettered:
		return false
	case kind == expiredLetter:
		return s.Expired && (m.Persistent || s.ExpiredNonPersistent)
	}
	return m.Persistent || s.RejectedNonPersistent
}

// plainName keeps text that a client chose from making a name a composite or a pattern.
var plainName = strings.NewReplacer(",", "_", "*", "_", ">", "_")

func (s *DeadLetter) destinationFor(original message.Destination, q *queue) message.Destination {
	if s.Individual == nil {
		return s.Shared
	}
	form := s.Individual.ForQueues
	if original.Kind.IsTopic() {
		form = s.Individual.ForTopics
	}
	if original.IsPattern() { // a wildcard queue
		original.Name = plainName.Replace(original.Name)
	}
	name := form.Prefix + original.Name + form.Suffix
	if s.isPerSubscriber() && q.durable && q.subscription != nil {
		name += "." + plainName.Replace(q.subscription.String())
	}
	return message.Destination{Kind: form.Kind, Name: name}
}

// letter returns the dead letter for m, with the properties that ActiveMQ gives one.
func (s *DeadLetter) letter(m *message.Message, target message.Destination, cause string) *message.Message {
	letter := m.Clone()
	letter.Destination, letter.OriginalDestination = target, m.Destination
	letter.Persistent, letter.Expiration = true, 0
	if s.TimeToLive > 0 {
		letter.Expiration = nowMillis() + s.TimeToLive.Milliseconds()
	} else {
		letter.SetProperty("originalExpiration", message.Long(m.Expiration))
	}
	if !m.Persistent {
		letter.SetProperty("originalDeliveryMode", message.String("NON_PERSISTENT"))
	}
	letter.SetProperty("dlqDeliveryFailureCause", message.String(cause))
	return letter
}
