package harness

import (
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// Named names the stream, which by default has its destination's name. Streams
// that use one destination, one after the other, each need their own.
func Named(name string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Name = name }}
}

// Keys gives each message one of the keys, in turn, for subscribers to select by.
func Keys(keys ...string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Keys = keys }}
}

// Subscriber adds a consumer that is owed every message with one of the [Keys],
// or all if it lists none. It asks for them by a JMS selector, and any other is
// misrouted. On a topic it is durable. On a queue, each key must suit exactly one.
func Subscriber(name string, keys ...string) TrafficOption {
	return subscriber(traffic.Subscriber{Name: name, Keys: keys})
}

// LiveSubscriber is a [Subscriber] of a topic that is owed messages only while it is connected.
func LiveSubscriber(name string, keys ...string) TrafficOption {
	return subscriber(traffic.Subscriber{Name: name, Keys: keys, Live: true})
}

func subscriber(s traffic.Subscriber) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Subscribers = append(c.Subscribers, s) }}
}

// Transactions has the producers, which must use STOMP or OpenWire, commit their
// sends in groups of the given size. Consumers that use either acknowledge in
// transactions of up to that size. One whose outcome is unknown is not repeated.
func Transactions(size int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Transaction = size }}
}

// RollBackEvery has each producer roll back every nth of its [Transactions].
func RollBackEvery(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.RollBackEvery = n }}
}

// TimeToLive lets each message expire. One that does is not lost if it is seen among the [DeadLetters].
func TimeToLive(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.TTL = d }}
}

// PoisonEvery has the consumers reject every nth message, as often as it comes.
// It must end among the [DeadLetters], which check.AllowDeadLetters permits.
func PoisonEvery(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Poison = n }}
}

// DeadLetters has the stream's dead letters consumed from a queue, and recorded.
// With [TimeToLive] or [PoisonEvery] the default is ActiveMQ.DLQ, and otherwise none.
func DeadLetters(queue client.Destination) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.DeadLetters = queue }}
}
