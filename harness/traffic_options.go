package harness

import (
	"cmp"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/traffic"
)

// A TrafficOption shapes [Stack.Traffic].
type TrafficOption struct{ apply func(*traffic.Config) }

func trafficConfig(destination client.Destination, options []TrafficOption) traffic.Config {
	config := traffic.Defaults(destination)
	for _, option := range options {
		option.apply(&config)
	}
	config.Quiet = cmp.Or(config.Quiet, traffic.DefaultQuiet(config.IDFrom != "" || config.Sink != nil))
	return config
}

// Unlimited is a [Rate] that never holds a producer back.
const Unlimited = traffic.Unlimited

// Via says which nodes the clients fail over between, and in which protocol.
// It is the one option that is required.
func Via(group Group, protocol client.Protocol) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Send.Nodes, c.Send.Protocol = group.nodes, protocol }}
}

// ReceiveVia gives the consumers other nodes or another protocol than [Via] does,
// as across a network of brokers or a bridge. A message that is missing after
// the drain is looked for on the other nodes, and is stuck if it is found there.
func ReceiveVia(group Group, protocol client.Protocol) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Receive.Nodes, c.Receive.Protocol = group.nodes, protocol }}
}

// ReceiveFrom gives the consumers another destination than the one that is sent to.
func ReceiveFrom(destination client.Destination) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Receive.Destination = destination }}
}

// ReceiveLogin gives the consumers other credentials than [Login] does.
func ReceiveLogin(user, password string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Receive.User, c.Receive.Password = user, password }}
}

// Exclusive declares that only one of the nodes of [Via] may be active at a time. Each is
// then probed on a queue of its own, and two that confirm are split-brain.
func Exclusive() TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Exclusive = true }}
}

// Login gives the clients credentials.
func Login(user, password string) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Send.User, c.Send.Password = user, password }}
}

// Producers sets the number of producers, each with its own connection. The default is 1.
func Producers(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Producers = n }}
}

// Consumers sets the number of competing consumers. The default is 1, which lets order be judged.
func Consumers(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Consumers = n }}
}

// InFlight sets how many sends each producer may have unanswered. The default is 1.
func InFlight(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.InFlight = n }}
}

// Rate sets the messages a second of all producers together. The default is 200.
func Rate(perSecond int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Rate = perSecond }}
}

// Messages sends exactly n messages, with the ids 1 to n. By default the
// producers go on until the traffic is verified.
func Messages(n int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Messages = n }}
}

// BodySize sets the size of each body. The default is 256 bytes.
func BodySize(bytes int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.BodySize = bytes }}
}

// Backlog sets how many confirmed messages the consumers leave in the broker
// until the drain, up to half of them delivered but unacknowledged. An empty queue
// has nothing to lose, so the default is 20.
func Backlog(messages int) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Backlog = messages }}
}

// NonPersistent sends messages that the broker need not store.
func NonPersistent() TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.NonPersistent = true }}
}

// Timeout is how long a client bears a silent broker before it fails over. The default is 3 s.
func Timeout(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Timeout = d }}
}

// Quiet is how long nothing must arrive for the drain to be complete. The default
// is 250 ms, or a second with [IDFrom] or [ReceiveFunc].
func Quiet(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.Quiet = d }}
}

// LossTimeout takes the place of [Quiet] while a confirmed message is missing. The default is the
// stack's [Patience] or 12 quiet periods, whichever is longer, and the latter for [NonPersistent] messages.
func LossTimeout(d time.Duration) TrafficOption {
	return TrafficOption{func(c *traffic.Config) { c.LossTimeout = d }}
}
