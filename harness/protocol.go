package harness

import "github.com/mqchaos/mqchaos/harness/client"

// STOMP is STOMP 1.2, by convention on port 61613.
var STOMP = client.STOMP

// AMQP is AMQP 1.0, by convention on port 5672.
var AMQP = client.AMQP

// OpenWire is ActiveMQ's own protocol, by convention on port 61616.
var OpenWire = client.OpenWire

// AMQP091 is AMQP 0-9-1, by convention on port 5672. For a virtual host, an
// exchange or a type of queue, use a [client.AMQP091] with those fields set.
var AMQP091 = client.AMQP091{}

// Queue names a queue.
func Queue(name string) client.Destination {
	return client.Destination{Kind: client.Queue, Name: name}
}

// Topic names a topic. Unless subscribers are given, each of its [Consumers] is a durable one.
func Topic(name string) client.Destination {
	return client.Destination{Kind: client.Topic, Name: name}
}
