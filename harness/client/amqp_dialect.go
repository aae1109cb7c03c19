package client

import (
	"strings"

	goamqp "github.com/Azure/go-amqp"
)

// An amqpDialect adds what the AMQP 1.0 specification leaves to each broker.
type amqpDialect struct {
	dialect
	// confirmsAcks means that the broker settles second, and only once the outcome is stored.
	// Asking will not tell: the specification promises no storage, and go-amqp closes a link
	// whose mode is declined, deleting a durable subscription.
	confirmsAcks bool
	// prefixes precede a destination's name in its address. Without one, the link's capability gives the kind.
	prefixes map[Kind]string
	// queueDurability is the terminus durability that makes an attach declare a durable queue.
	queueDurability goamqp.Durability
	// usesManagementNode means that addresses are RabbitMQ's version 2, which declare nothing.
	usesManagementNode bool
	// usesFirstAcquirer means that a redelivery clears first-acquirer, and may leave delivery-count at 0.
	usesFirstAcquirer bool
	// exceedsCredit means that a flow frame also grants credit for deliveries in flight inside the broker.
	exceedsCredit bool
}

var (
	// RabbitMQ 3.10.8, rabbit_amqp1_0_outgoing_link.erl: attach echoes a filter that it does not apply,
	// ensure_source gives a topic a new queue each time, and flow ignores deliveries that have left the
	// queue but not reached the session; rabbit_amqp1_0_message.erl: annotated_message.
	rabbitMQ3Dialect = amqpDialect{
		broker: "RabbitMQ over AMQP 1.0", ignoresSelectors: true, ignoresDurability: true, deadLetterQueues: rabbitMQDeadLetterQueues,
		prefixes: map[Kind]string{Queue: "/queue/", Topic: "/topic/"}, queueDurability: goamqp.DurabilityConfiguration,
		usesFirstAcquirer: true, exceedsCredit: true,
	}
	// RabbitMQ 4.3.5, rabbit_amqp_session.erl: amqp_address_v1 is denied by default, and parse_filters
	// omits from the attach reply a filter that the queue type does not support.
	rabbitMQ4Dialect = amqpDialect{
		broker: "RabbitMQ over AMQP 1.0", ignoresDurability: true, deadLetterQueues: rabbitMQDeadLetterQueues,
		usesManagementNode: true, usesFirstAcquirer: true,
	}
)

// findAMQPDialect takes the properties with which the broker opened the connection.
func findAMQPDialect(properties map[string]any) amqpDialect {
	getText := func(name string) string {
		text, _ := properties[name].(string)
		return text
	}
	d := amqpDialect{
		broker:   "this AMQP 1.0 server",
		prefixes: map[Kind]string{Queue: getText("queue-prefix"), Topic: getText("topic-prefix")},
	}
	switch getText("product") {
	case "RabbitMQ":
		if strings.HasPrefix(getText("version"), "3.") {
			return rabbitMQ3Dialect
		}
		return rabbitMQ4Dialect
	case "apache-activemq-artemis": // Artemis 2.44.0, AMQPConnectionContext.
		d.deadLetterQueues = artemisDeadLetterQueues
	case "mqbroker":
		d.confirmsAcks = true
	}
	return d
}

func (d amqpDialect) getDurability(kind Kind) goamqp.Durability {
	if kind == Queue {
		return d.queueDurability
	}
	return goamqp.DurabilityNone
}
