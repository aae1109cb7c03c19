package broker

import (
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// An advisory is a non-persistent message about the broker, on a topic under advisoryPrefix. Where
// ActiveMQ attaches a structure, the body is a map with one entry, named for that structure.
const advisoryPrefix = "ActiveMQ.Advisory."

type event bool

const (
	added   event = true
	removed event = false
)

func isAdvisory(d message.Destination) bool {
	return d.Kind == message.Topic && strings.HasPrefix(d.Name, advisoryPrefix)
}

// advisoryTopic returns a name such as ActiveMQ.Advisory.Expired.Queue.orders.
func advisoryTopic(subject string, about message.Destination) message.Destination {
	kind := ".Queue."
	if about.Kind.IsTopic() {
		kind = ".Topic."
	}
	// A comma would make the name a composite.
	return message.NewTopic(advisoryPrefix + subject + kind + strings.ReplaceAll(about.Name, ",", "&sbquo;"))
}

func (b *Broker) newAdvisory(topic message.Destination, properties ...message.Property) *message.Message {
	return &message.Message{
		Destination: topic,
		Type:        "Advisory",
		Priority:    message.DefaultPriority,
		Timestamp:   nowMillis(),
		Properties:  append(properties, text("originBrokerId", b.id), text("originBrokerName", b.Name())),
	}
}

func text(name, value string) message.Property {
	return message.Property{Name: name, Value: message.String(value)}
}

// describe sets the body to the named structure, or for a removal to RemoveInfo.
func describe(m *message.Message, what event, structure string, details ...message.Property) *message.Message {
	if what == removed {
		structure = "RemoveInfo"
	}
	m.BodyKind = message.MapBody
	m.Body = message.AppendMap(nil, []message.Property{{Name: structure, Value: message.Map(details)}})
	return m
}

// advise publishes an advisory to its subscribers.
func (b *Broker) advise(m *message.Message) {
	if placements, err := b.route(nil, m, nil); err == nil && len(placements) > 0 {
		b.placeAdvisory(placements[0])
	}
}

// placeAdvisory drops the advisory if there is no room: the broker never waits for a subscriber.
func (b *Broker) placeAdvisory(p placement) {
	placements := []placement{p}
	if b.options.Advisories && b.shortageFor(placements) == nil && b.reserve(placements) == nil {
		p.message.ID = b.nextMessageID()
		b.place(p)
	}
}

// adviseAbout announces what happened to a message.
func (b *Broker) adviseAbout(subject string, about *message.Message, properties ...message.Property) {
	if isAdvisory(about.Destination) {
		return
	}
	m := b.newAdvisory(advisoryTopic(subject, about.Destination), properties...)
	details := []message.Property{
		text("messageId", about.ID), text("destination", about.Destination.String()),
		text("correlationId", about.CorrelationID), {Name: "properties", Value: message.Map(about.Properties)},
	}
	if b.policyFor(about.Destination).AdvisoryBodies {
		details = append(details, message.Property{Name: "content", Value: message.Bytes(about.Body)})
	}
	placements, err := b.route(nil, describe(m, added, "Message", details...), nil)
	if err != nil || len(placements) == 0 {
		return
	}
	// It shows the message, so it is only for those who could have read that.
	p := placements[0]
	p.queues = slices.DeleteFunc(slices.Clone(p.queues), func(q *queue) bool {
		return slices.ContainsFunc(q.takers, func(t *tap) bool { return !t.consumer.session.mayRead(about.Destination) })
	})
	if len(p.queues) > 0 {
		b.placeAdvisory(p)
	}
}

func (b *Broker) adviseFull(short *shortage) {
	q := short.queue
	if q.policy.AdviseWhenFull {
		usage := [...]string{memory: "memory", storeSpace: "store", tempSpace: "temp", jobSpace: "job-scheduler"}[short.resource]
		b.advise(b.newAdvisory(advisoryTopic("FULL", q.destination),
			text("usageName", q.destination.String()+":"+usage),
			message.Property{Name: "usageCount", Value: message.Long(q.bytes)}))
	}
}

func (s *Session) advisory(what event) *message.Message {
	m := s.broker.newAdvisory(message.NewTopic(advisoryPrefix + "Connection"))
	return describe(m, what, "ConnectionInfo", text("connectionId", s.id), text("clientId", s.client.ID),
		text("clientIp", s.client.Address), text("protocol", s.client.Protocol))
}

func (c *Consumer) advisory(what event) *message.Message {
	b := c.session.broker
	count := message.Property{Name: "consumerCount", Value: message.Int(int32(b.consumerCounts[c.destination]))}
	return describe(b.newAdvisory(advisoryTopic("Consumer", c.destination), count), what, "ConsumerInfo",
		text("consumerId", c.id), text("destination", c.destination.String()))
}

func (b *Broker) adviseConsumer(c *Consumer, what event) {
	if isAdvisory(c.destination) {
		return
	}
	if what == added {
		b.consumerCounts[c.destination]++
	} else if b.consumerCounts[c.destination]--; b.consumerCounts[c.destination] == 0 {
		delete(b.consumerCounts, c.destination)
	}
	b.advise(c.advisory(what))
}

// replayAdvisories tells a new subscriber how things stand. That includes MasterBroker, which no
// client could otherwise hear: a standby has none.
func (b *Broker) replayAdvisories(subscriber *Consumer) {
	if !slices.ContainsFunc(subscriber.parts, isAdvisory) {
		return
	}
	q := subscriber.taps[len(subscriber.taps)-1].queue
	replay := func(m *message.Message) {
		if subscriber.matches(m.Destination) && q.accepts(m, nil) {
			b.placeAdvisory(placement{m, []*queue{q}})
		}
	}
	replay(b.newAdvisory(message.NewTopic(advisoryPrefix + "MasterBroker")))
	for _, s := range b.sessions {
		replay(s.advisory(added))
		for c := range s.consumers {
			if !isAdvisory(c.destination) {
				replay(c.advisory(added))
			}
		}
	}
}
