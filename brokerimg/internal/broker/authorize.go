package broker

import (
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// maxRememberedWrites bounds a session's cache of the destinations that it may send to.
const maxRememberedWrites = 1024

// Authenticate checks a login as Connect will, for a protocol that must answer it beforehand.
func (b *Broker) Authenticate(user, password string) error {
	_, err := b.identify(Client{User: user, Password: password})
	return err
}

func (b *Broker) identify(client Client) (access.Identity, error) {
	if client.Trusted {
		return access.Identity{}, nil
	}
	identity, err := b.options.Logins.Authenticate(client.User, client.Password)
	if err != nil {
		return identity, refuse(Forbidden, "%v", err)
	}
	return identity, nil
}

// rules returns nil, which allows everything, if the session is not restricted.
func (s *Session) rules() *access.Rules {
	if s.client.Trusted {
		return nil
	}
	return s.broker.options.Rules
}

func (s *Session) require(right access.Right, d message.Destination) error {
	if s.rules().Allow(s.identity, right, d) {
		return nil
	}
	return refuse(Forbidden, "User %s is not authorized to %s: %s", s.identity.Name, right, d)
}

// requireToUse adds the right to create d, if naming it would do that. A topic is never created.
func (s *Session) requireToUse(right access.Right, d message.Destination) error {
	b := s.broker
	_, virtual := b.composites[d]
	if d.Kind == message.Queue && !d.IsPattern() && b.queues[d] == nil && !virtual {
		if err := s.require(right, d); err != nil {
			return err
		}
		right = access.Create
	}
	return s.require(right, d)
}

// checkWrite checks each part of the destination that the client named. Where the configuration sends
// the message on from there is the operator's choice.
func (s *Session) checkWrite(d message.Destination) error {
	if s.rules() == nil {
		return nil
	}
	if queues, checked := s.writable[d]; checked && !slices.ContainsFunc(queues, func(q *queue) bool { return q.deleted }) {
		return nil
	}
	var queues []*queue
	parts, err := d.Parts()
	if err != nil {
		return refuse(Invalid, "%v", err)
	}
	for _, part := range parts {
		if isAdvisory(part) {
			// ActiveMQ makes clients need this right, so most files grant it.
			return refuse(Forbidden, "User %s is not authorized to write to: %s; only the broker advises", s.identity.Name, part)
		}
		if err := s.requireToUse(access.Write, part); err != nil {
			return err
		}
		if q := s.broker.queues[part]; q != nil {
			queues = append(queues, q)
		}
	}
	if s.writable == nil || len(s.writable) >= maxRememberedWrites {
		s.writable = map[message.Destination][]*queue{}
	}
	s.writable[d] = queues
	return nil
}

// checkRead checks a destination or pattern that is not a composite. A virtual topic's queue also needs
// the right to read that topic, unless an entry grants the queue by the topic's name: otherwise whoever
// may make queues could listen to any virtual topic.
func (s *Session) checkRead(d message.Destination) error {
	rules := s.rules()
	if rules == nil {
		return nil
	}
	if err := s.require(access.Read, d); err != nil {
		return err
	}
	for _, virtual := range s.broker.options.VirtualTopics {
		if topic, fed := virtual.topicOf(d); fed && !rules.AllowByName(s.identity, d, strings.Count(virtual.Prefix, ".")) {
			if err := s.require(access.Read, topic); err != nil {
				return err
			}
		}
	}
	return nil
}

// mayRead is checkRead for any destination. A queue pattern stands for its wildcard queue.
func (s *Session) mayRead(d message.Destination) bool {
	if s.rules() == nil {
		return true
	}
	parts, err := d.Parts()
	for i := 0; err == nil && i < len(parts); i++ {
		err = s.checkRead(parts[i])
	}
	return err == nil && (!isQueuePattern(d) || s.checkWildcardQueue(d) == nil)
}

// topicOf returns the virtual topic that feeds a queue, if one does.
func (v VirtualTopic) topicOf(d message.Destination) (message.Destination, bool) {
	// A prefix is whole segments, or ends in literal text that runs into the topic's name.
	segments := strings.Count(v.Prefix, ".")
	pieces := strings.SplitN(d.Name, ".", segments+1)
	name := strings.TrimPrefix(pieces[len(pieces)-1], v.Prefix[strings.LastIndex(v.Prefix, ".")+1:])
	if postfix := strings.Count(v.Postfix, "."); v.Postfix != "" {
		tail := strings.Split(name, ".")
		name = strings.TrimSuffix(strings.Join(tail[:max(0, len(tail)-postfix)], "."), strings.Split(v.Postfix, ".")[0])
	}
	topic := message.NewTopic(name)
	return topic, v.Topics.Matches(topic) && v.queuesOf(topic).Matches(d)
}

// queuesOf returns the pattern of the queues that a topic feeds.
func (v VirtualTopic) queuesOf(topic message.Destination) message.Destination {
	return message.NewQueue(v.Prefix + topic.Name + v.Postfix)
}
