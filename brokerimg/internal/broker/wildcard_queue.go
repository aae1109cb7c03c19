package broker

import (
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// A virtual topic feeds only queues that exist, and a pattern names none. So, as in ActiveMQ, a consumer
// of a pattern such as Consumer.audit.VirtualTopic.> gets a wildcard queue: a durable queue that has the
// pattern as its name. Every matching virtual topic feeds it, and only that same pattern consumes from it.

// isWildcardQueueName reports whether d is a pattern under the prefix of a virtual topic that can feed it.
func (b *Broker) isWildcardQueueName(d message.Destination) bool {
	return d.IsPattern() && slices.ContainsFunc(b.options.VirtualTopics, func(v VirtualTopic) bool {
		return message.NewQueue(v.Prefix+">").Matches(d) && patternsOverlap(v.queuesOf(v.Topics), d)
	})
}

// createWildcardQueue creates the wildcard queue that the pattern d names, if it names one. Without the
// rights for it, the session still consumes from the existing queues that d matches.
func (s *Session) createWildcardQueue(d message.Destination) error {
	b := s.broker
	if !b.isWildcardQueueName(d) {
		return nil
	}
	if err := s.checkWildcardQueue(d); err != nil {
		b.log.Warn("wildcard consumer gets no virtual topic queue of its own", "destination", d.String(), "reason", err)
		return nil
	}
	_, err := b.queueNamed(d)
	return err
}

// checkWildcardQueue requires the right to read every topic that can feed d, and to create d if it is new.
func (s *Session) checkWildcardQueue(d message.Destination) error {
	rules := s.rules()
	if rules == nil {
		return nil
	}
	for _, v := range s.broker.options.VirtualTopics {
		if !patternsOverlap(v.queuesOf(v.Topics), d) || rules.AllowByName(s.identity, d, strings.Count(v.Prefix, ".")) {
			continue
		}
		topics, isFed := v.topicOf(d)
		if !isFed || v.Postfix != "" { // a ">" in d may extend over the postfix
			topics = v.Topics
		}
		if err := s.require(access.Read, topics); err != nil {
			return err
		}
	}
	if s.broker.queues[d] == nil {
		return s.require(access.Create, d)
	}
	return nil
}

// selectsDestination reports whether a consumer of pattern receives from d.
func selectsDestination(pattern, d message.Destination) bool {
	return pattern.Matches(d) && (pattern == d || !isQueuePattern(d))
}

// patternsOverlap reports whether some name matches both a and b.
func patternsOverlap(a, b message.Destination) bool {
	if !b.IsPattern() {
		return a.Matches(b)
	}
	left, right := strings.Split(a.Name, "."), strings.Split(b.Name, ".")
	for i := 0; a.Kind == b.Kind; i++ {
		switch {
		case i < len(left) && left[i] == ">", i < len(right) && right[i] == ">":
			return true
		case i == len(left) || i == len(right):
			return len(left) == len(right)
		case left[i] != right[i] && left[i] != "*" && right[i] != "*":
			return false
		}
	}
	return false
}
