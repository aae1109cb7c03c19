package traffic

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

const (
	maxClients  = 1000
	maxInFlight = 1 << 16
	maxBacklog  = 1 << 20
	maxPrefetch = 1000
	maxBodySize = 64 << 20
	maxTTL      = 1000 * time.Hour // AMQP has 32 bits for its milliseconds.

	// Unlimited is a rate that never holds a producer back.
	Unlimited = math.MaxInt
)

// Config describes one stream of messages.
type Config struct {
	// Name is the stream's, if not that of the destination.
	Name string
	// Receive takes whatever it leaves unset from Send.
	Send, Receive End
	// Timeout is how long a client bears a silent broker.
	Timeout time.Duration
	// SendTimeout is as in [client.Options].
	SendTimeout time.Duration

	Producers, Consumers int
	// InFlight is how many sends each producer may have unanswered.
	InFlight int
	// Rate is the messages a second of all producers together.
	Rate int
	// Messages is how many to send in all.
	Messages int
	BodySize int
	// Backlog is how many confirmed messages the consumers leave in the broker
	// until the drain, so that every fault has something to lose.
	Backlog       int
	NonPersistent bool
	Schedule      Schedule
	// Exclusive means that only one of the senders' nodes may confirm at a time. Each is probed.
	Exclusive bool
	// Rivals, if set, are the exclusive nodes in place of the senders', as behind a proxy.
	Rivals stack.Group
	// Quiet is how long nothing must arrive for the drain to be complete.
	Quiet time.Duration
	// LossTimeout takes the place of Quiet while a confirmed message is missing. 0 is the default: see getLossTimeout.
	LossTimeout time.Duration
	// RefuseCompetitors makes Start fail if a consumer in the stack takes messages from the receiving queue.
	RefuseCompetitors bool
	// Notify, if set, is told of a long wait as it begins.
	Notify func(event string)

	// Keys are given to the messages in turn, for Subscribers to select by.
	Keys        []string
	Subscribers []Subscriber
	// HoldConsumers keeps them from connecting until Release.
	HoldConsumers bool
	// Transaction is the number of messages in one, or 0 for none. Each
	// producer rolls back every RollBackEvery-th, unless that is 0.
	Transaction, RollBackEvery int
	TTL                        time.Duration
	// Poison, unless 0, has consumers reject the messages whose ids it divides.
	Poison      int
	DeadLetters client.Destination
	// DeadLettersVia, if it has nodes, is where to take all of the DeadLetters from.
	// Otherwise they are selected from the consumers' brokers.
	DeadLettersVia End

	Payload
	Sink *Sink
}

// Defaults returns gentle traffic whose order can be judged. It leaves Quiet to [DefaultQuiet].
func Defaults(destination client.Destination) Config {
	return Config{
		Send:      End{Destination: destination},
		Timeout:   client.DefaultTimeout,
		Producers: 1,
		Consumers: 1,
		InFlight:  1,
		Rate:      200,
		Messages:  Unlimited,
		BodySize:  256,
		Backlog:   20,
	}
}

func (c Config) validate() error {
	problems := []error{c.Schedule.validate()}
	require := func(holds bool, problem string) {
		if !holds {
			problems = append(problems, errors.New(problem))
		}
	}
	between := func(name string, value, low, high int) {
		require(value >= low, fmt.Sprintf("%s is %d, but must be at least %d", name, value, low))
		require(value <= high, fmt.Sprintf("%s is %d, but must be at most %d", name, value, high))
	}
	require(c.Send.Destination.Name != "" && c.Receive.Destination.Name != "", "the destination has no name")
	require(len(c.Send.Nodes) > 0 && c.Send.Protocol != nil, "no nodes or no protocol were given; use Via")
	require(c.Timeout > 0, "the timeout must be positive")
	require(c.Quiet > 0, "the quiet period must be positive")
	between("the number of producers", c.Producers, 1, maxClients)
	between("the number of consumers", c.Consumers, 1, maxClients)
	between("the number of sends in flight", c.InFlight, 1, maxInFlight)
	between("the rate", c.Rate, 1, Unlimited)
	between("the number of messages", c.Messages, 1, Unlimited)
	between("the body size", c.BodySize, 0, maxBodySize)
	between("the backlog", c.Backlog, 0, maxBacklog)
	between("the number of subscribers", len(c.Subscribers), 0, maxClients)
	between("the size of a transaction", c.Transaction, 0, maxInFlight)
	between("the interval of rollbacks", c.RollBackEvery, 0, Unlimited)
	between("the interval of poison messages", c.Poison, 0, Unlimited)
	require(c.LossTimeout >= 0, fmt.Sprintf("the loss timeout is %v, but must not be negative", c.LossTimeout))
	require(c.SendTimeout >= 0, "the send timeout must not be negative")
	require(c.RollBackEvery == 0 || c.Transaction > 0, "rollbacks need transactions")
	require(c.TTL == 0 || c.TTL >= time.Millisecond && c.TTL <= maxTTL, fmt.Sprintf("the time to live must be from 1ms to %v", maxTTL))
	require(!c.HoldConsumers || !c.onTopic() && len(c.Subscribers) == 0, "only a queue's plain consumers can be held: a subscriber is owed nothing until it subscribes")
	require(!c.throughService() || len(c.Subscribers) == 0, "messages that pass through a service cannot have subscribers")
	require(c.Sink == nil || c.Sink.List != nil && c.IDFrom == "", "ids come either from a function that lists them, or from received messages")
	problems = append(problems, c.ValidatePayload())
	mayVanish := c.NonPersistent || slices.ContainsFunc(c.Subscribers, func(s Subscriber) bool { return s.Live })
	require(!mayVanish || c.TTL == 0 && c.Poison == 0,
		"a time to live or poison needs persistent messages and no live subscriber, or the broker leaves no dead letter to see")
	return errors.Join(append(problems, c.validateSubscribers())...)
}

// prefetch lets consumers hold at most half of the backlog. The rest stays
// undelivered, so a fault tests both redelivery and the order of recovery.
func (c Config) prefetch() int {
	if c.Backlog == 0 {
		return maxPrefetch
	}
	competitors := c.Consumers
	if c.onTopic() {
		competitors = 1
	}
	return min(max(1, c.Backlog/(2*competitors)), maxPrefetch)
}
