package broker

import (
	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// ActiveMQ has no right to link as such. Its links learn of demand from the consumer advisories, so the
// right to read those stands for it, and a file that serves ActiveMQ's links serves these. Many files
// grant that right to all, so a link is also kept from doing what its user could not do as a client.

func consumerAdvisory(d message.Destination) message.Destination { return advisoryTopic("Consumer", d) }

var (
	queueConsumerAdvisories = consumerAdvisory(message.NewQueue(">"))
	topicConsumerAdvisories = consumerAdvisory(message.NewTopic(">"))
)

// CheckLink returns an error unless the session may carry a link that follows demand.
func (s *Session) CheckLink() error {
	rules := s.rules()
	if rules.AllowPart(s.identity, access.Read, queueConsumerAdvisories) || rules.AllowPart(s.identity, access.Read, topicConsumerAdvisories) {
		return nil
	}
	return refuse(Forbidden, "User %s is not authorized to read from: topic://%sConsumer.>, which a link needs", s.identity.Name, advisoryPrefix)
}

// mayHearOf reports whether the session's link may be told of a demand.
func (s *Session) mayHearOf(d Demand) bool {
	if d.Destination.Kind.IsTemporary() || d.Destination.IsPattern() {
		return s.CheckLink() == nil
	}
	return s.rules().Allow(s.identity, access.Read, consumerAdvisory(d.Destination))
}

// own makes an accepted link its user's. It passes to another only when that user can no longer log in.
func (s *Session) own(l *link) error {
	b := s.broker
	if l.Dialed || b.options.Logins == nil || l.user == s.identity.Name {
		return nil
	}
	if _, exists := b.options.Logins.Find(l.user); exists {
		return refuse(Forbidden, "link %s belongs to another user; to move it to %s, remove that user", l.Name, s.identity.Name)
	}
	l.user = s.identity.Name
	b.rateUser(l)
	b.putLink(l)
	return nil
}

// rateUser says whether the link's word counts for less than another's on which way a broker lies.
func (b *Broker) rateUser(l *link) {
	who, _ := b.options.Logins.Find(l.user)
	rules := b.options.Rules
	hearsAll := rules.Allow(who, access.Read, queueConsumerAdvisories) && rules.Allow(who, access.Read, topicConsumerAdvisories)
	l.limited = l.user != "" && !hearsAll
}

// mayCreate reports whether the link's demand is reason enough to create a queue.
func (l *link) mayCreate(d message.Destination) bool {
	return l.forwarder != nil && l.forwarder.session.requireToUse(access.Read, d) == nil
}
