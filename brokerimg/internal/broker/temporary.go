package broker

import (
	"cmp"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// MaxTemporaries bounds the temporary destinations of one session.
const MaxTemporaries = 10_000

// CreateTemporary makes a temporary queue or topic. Anyone may send to it, and only this session may
// consume from it.
func (s *Session) CreateTemporary(kind message.Kind) (message.Destination, error) {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	d := message.Destination{Kind: kind, Name: s.nextName()}
	return d, s.addTemporary(d)
}

// ClaimTemporary is CreateTemporary for a client that chooses the name. Claiming it again changes nothing.
func (s *Session) ClaimTemporary(d message.Destination) error {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	parts, err := d.Parts()
	switch owner := b.temporaries[d]; {
	case err != nil || parts[0] != d || d.IsPattern() || !d.Kind.IsTemporary():
		return refuse(Invalid, "%.256s cannot name a temporary destination", d)
	case owner == s:
		return nil
	case owner != nil, strings.HasPrefix(d.Name, b.id+":"):
		return refuse(InUse, "%s belongs to another connection", d)
	}
	return s.addTemporary(d)
}

func (s *Session) addTemporary(d message.Destination) error {
	b := s.broker
	if err := s.require(access.Create, d); err != nil {
		return err
	}
	if len(s.temporaries) >= MaxTemporaries {
		return refuse(NoRoom, "the connection has its limit of %d temporary destinations", MaxTemporaries)
	}
	if len(b.temporaries) >= MaxQueues {
		return refuse(NoRoom, "the broker has its limit of %d temporary destinations", MaxQueues)
	}
	if !d.Kind.IsTopic() {
		if _, err := b.createQueue(d, nil, false); err != nil {
			return err
		}
	}
	s.temporaries[d] = struct{}{}
	b.temporaries[d] = s
	delete(b.routes, d) // it may have led over a link
	b.announceDemand()
	b.reviewTemporary(d)
	return nil
}

// DeleteTemporary deletes one of this session's temporary destinations, with its messages.
func (s *Session) DeleteTemporary(d message.Destination) error {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	if b.temporaries[d] != s {
		return noSuchTemporary(d)
	}
	b.deleteTemporary(d)
	return nil
}

func (b *Broker) deleteTemporary(d message.Destination) {
	delete(b.temporaries[d].temporaries, d)
	delete(b.temporaries, d)
	delete(b.subscribers, d) // or they would hear the name's next owner
	delete(b.routes, d)
	b.announceDemand()
	b.reviewTemporary(d)
	if q := b.queues[d]; q != nil {
		b.deleteQueue(q)
	}
}

func noSuchTemporary(d message.Destination) error {
	return refuse(NotFound, "The destination %s does not exist.", d)
}

// WatchTemporaries calls changed for each temporary destination that exists, here or behind a link, and
// then whenever one comes or goes, until it is called with nil. Unlike an advisory, the news of a local
// one is sure to come before any message that names it.
func (s *Session) WatchTemporaries(changed func(d message.Destination, exists bool)) error {
	b := s.broker
	b.mu.Lock()
	defer b.unlock()
	if changed == nil {
		delete(b.temporaryWatchers, s)
		return nil
	}
	if err := cmp.Or(s.checkRead(temporaryAdvisories(message.TempQueue)), s.checkRead(temporaryAdvisories(message.TempTopic))); err != nil {
		return err
	}
	b.temporaryWatchers[s] = changed
	for d := range b.knownTemporaries {
		changed(d, true)
	}
	return nil
}

func temporaryAdvisories(kind message.Kind) message.Destination {
	if kind.IsTopic() {
		return message.NewTopic(advisoryPrefix + "TempTopic")
	}
	return message.NewTopic(advisoryPrefix + "TempQueue")
}

// reviewTemporary spreads the news if d has come or gone.
func (b *Broker) reviewTemporary(d message.Destination) {
	exists := b.temporaries[d] != nil || len(b.wanted[d]) > 0
	if exists == b.knownTemporaries[d] {
		return
	}
	if b.knownTemporaries[d] = true; !exists {
		delete(b.knownTemporaries, d)
	}
	for _, changed := range b.temporaryWatchers {
		changed(d, exists)
	}
	m := b.newAdvisory(temporaryAdvisories(d.Kind))
	b.advise(describe(m, event(exists), "DestinationInfo", text("destination", d.String())))
}

func (b *Broker) reviewLinkedTemporaries() {
	for d := range b.knownTemporaries {
		b.reviewTemporary(d)
	}
	for d := range b.wanted {
		if d.Kind.IsTemporary() {
			b.reviewTemporary(d)
		}
	}
}
