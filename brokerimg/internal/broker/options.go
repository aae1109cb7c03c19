package broker

import (
	"math"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/access"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
)

// Options configure a broker. Start from DefaultOptions.
type Options struct {
	Name string
	// Advisories turns on the ActiveMQ.Advisory topics.
	Advisories bool
	// Destinations exist from the start, before any client names them.
	Destinations []message.Destination

	// PurgePeriod, if positive, is how often idle queues are looked for.
	PurgePeriod time.Duration

	// Logins and Rules are nil on a broker that is open to all.
	Logins *access.Logins
	Rules  *access.Rules
	// StampUser sets each message's UserID to its sender's name.
	StampUser bool

	// MemoryLimit bounds, in bytes, the index of all messages and those that are held in memory.
	MemoryLimit int64
	// StoreLimit bounds the bytes of persistent messages.
	StoreLimit int64
	// TempLimit bounds the bytes of non-persistent messages that have overflowed to disk.
	TempLimit int64
	// WhenFull applies to destinations whose policy has none.
	WhenFull WhenFull

	// Policies apply one to a destination: the most specific that matches, and of equals the last.
	// A destination that none matches gets DefaultPolicy.
	Policies []Policy
	// Redelivery, if set, gives a failed message more tries before it is dead-lettered.
	Redelivery *Redelivery

	Scheduler Scheduler

	VirtualTopics []VirtualTopic
	Composites    []Composite
}

// DefaultOptions returns the settings of a broker whose configuration says nothing.
func DefaultOptions() Options {
	return Options{
		Name:          "localhost",
		Advisories:    true,
		MemoryLimit:   1 << 30,
		StoreLimit:    100 << 30,
		TempLimit:     50 << 30,
		Scheduler:     Scheduler{MaxRepeat: 1000, Limit: 50 << 30},
		VirtualTopics: []VirtualTopic{{Topics: message.NewTopic("VirtualTopic.>"), Prefix: "Consumer.*."}},
	}
}

// WhenFull says what happens to a send that finds no room. The zero value waits for ever.
type WhenFull struct {
	Fail      bool          // refuse at once
	FailAfter time.Duration // if positive, refuse after waiting this long; wins over Fail
}

// Policy holds the settings of the destinations that match a pattern. Start from DefaultPolicy.
type Policy struct {
	Pattern message.Destination

	// InMemory makes the backlog count against MemoryLimit and the broker's own, as ActiveMQ's VM
	// cursors do, so that producers wait when either is reached. Otherwise the backlog overflows to
	// disk, and MemoryLimit only bounds what is cached.
	InMemory bool
	// DurableInMemory is InMemory for a topic's durable subscriptions.
	DurableInMemory bool
	// MemoryLimit is in bytes; 0 leaves only the broker's limit.
	MemoryLimit int64
	// FlowControl set to false lets an InMemory backlog overflow to disk after all.
	FlowControl bool
	// StorePercent is the share of the broker's StoreLimit at which persistent sends wait.
	StorePercent int
	WhenFull     *WhenFull
	// AdviseWhenFull announces each send that finds no room.
	AdviseWhenFull bool
	// AdvisoryBodies keeps the body in an advisory about a message.
	AdvisoryBodies bool

	// Prioritized delivers messages of higher priority first.
	Prioritized bool
	// ExpiryPeriod is the least time between sweeps for expired messages. With 0 there is no sweep,
	// and a message is found expired only when its turn comes.
	ExpiryPeriod time.Duration
	// Exclusive makes every consumer of a queue exclusive.
	Exclusive bool
	// ConsumerPriority serves consumers of higher priority first.
	ConsumerPriority bool
	// Purge deletes a queue that has been empty, with no consumer, for PurgeAfter.
	Purge      bool
	PurgeAfter time.Duration
	// Replay lets a message that came over a link move on to other demand when no consumer here wants it.
	Replay bool
	// PendingLimit, if not negative, is how many messages wait for a non-durable subscriber beyond
	// its prefetch; the oldest are dropped.
	PendingLimit int

	// The prefetch of consumers that choose none.
	QueuePrefetch, BrowserPrefetch, TopicPrefetch, DurablePrefetch int

	DeadLetter DeadLetter
}

// DefaultPolicy returns the settings of a destination whose configuration says nothing.
func DefaultPolicy() Policy {
	return Policy{
		FlowControl:      true,
		StorePercent:     100,
		Prioritized:      true,
		ExpiryPeriod:     time.Second,
		ConsumerPriority: true,
		PurgeAfter:       time.Minute,
		Replay:           true,
		PendingLimit:     -1,
		QueuePrefetch:    1000,
		BrowserPrefetch:  500,
		TopicPrefetch:    32767,
		DurablePrefetch:  100,
		DeadLetter:       DefaultDeadLetter(),
	}
}

// DeadLetter says where messages go that expired or that consumers gave up on.
type DeadLetter struct {
	// Shared receives them all, unless Individual is set.
	Shared     message.Destination
	Individual *IndividualDeadLetter
	// Discard drops them all.
	Discard bool
	// Expired includes messages that expired. Non-persistent ones also need ExpiredNonPersistent.
	Expired              bool
	ExpiredNonPersistent bool
	// RejectedNonPersistent includes non-persistent messages that consumers gave up on.
	RejectedNonPersistent bool
	// TimeToLive, if positive, makes dead letters expire in their turn.
	TimeToLive time.Duration
}

// DefaultDeadLetter returns the strategy of a destination whose configuration says nothing.
func DefaultDeadLetter() DeadLetter {
	return DeadLetter{Shared: message.NewQueue("ActiveMQ.DLQ"), Expired: true, RejectedNonPersistent: true}
}

// IndividualDeadLetter derives a dead letter destination from the name of the original.
type IndividualDeadLetter struct {
	ForQueues, ForTopics DeadLetterName
	// PerSubscriber appends ".clientID:name" for a durable subscription.
	PerSubscriber bool
}

// DeadLetterName is what goes round the original name.
type DeadLetterName struct {
	Kind           message.Kind
	Prefix, Suffix string
}

// DefaultIndividualDeadLetter returns ActiveMQ's names.
func DefaultIndividualDeadLetter() *IndividualDeadLetter {
	return &IndividualDeadLetter{
		ForQueues: DeadLetterName{Prefix: "ActiveMQ.DLQ.Queue."},
		ForTopics: DeadLetterName{Prefix: "ActiveMQ.DLQ.Topic."},
	}
}

// Redelivery is ActiveMQ's redeliveryPlugin.
type Redelivery struct {
	// Policies are chosen as Options.Policies are.
	Policies []RedeliveryPolicy
	// DiscardExhausted drops a message that has used up its tries instead of dead-lettering it.
	DiscardExhausted bool
	// DiscardUnmatched drops a rejected message that no policy matches.
	DiscardUnmatched bool
}

// RedeliveryPolicy says how often, and how late, a failed message comes back.
type RedeliveryPolicy struct {
	Pattern message.Destination
	// Maximum is the number of redeliveries; negative is unlimited.
	Maximum int
	// InitialDelay comes before the first redelivery. Each later one waits Delay or, if Multiplier is
	// above 1, the previous wait times Multiplier, up to MaxDelay if that is positive.
	InitialDelay, Delay, MaxDelay time.Duration
	Multiplier                    float64
	// Jitter is the fraction by which each wait varies, either way.
	Jitter float64
}

// DefaultRedeliveryPolicy returns the settings of a redeliveryPolicy element that says nothing.
func DefaultRedeliveryPolicy() RedeliveryPolicy {
	return RedeliveryPolicy{Maximum: 6, InitialDelay: time.Second, Delay: time.Second}
}

// delay returns the wait before the nth redelivery, counting from 1, without jitter.
func (p RedeliveryPolicy) delay(n int) time.Duration {
	switch {
	case n == 1:
		return p.InitialDelay
	case p.Multiplier <= 1 || p.InitialDelay == 0:
		return p.Delay
	}
	const year = 365 * 24 * time.Hour
	limit := year
	if p.MaxDelay > 0 {
		limit = p.MaxDelay
	}
	return time.Duration(min(float64(p.InitialDelay)*math.Pow(p.Multiplier, float64(n-1)), float64(limit)))
}

// VirtualTopic copies what is sent to Topics into each existing queue named Prefix + topic + Postfix.
type VirtualTopic struct {
	Topics          message.Destination
	Prefix, Postfix string
	// SelectorAware copies only what a consumer now on the queue would take.
	SelectorAware bool
}

// Composite forwards what is sent to one destination to others.
type Composite struct {
	From message.Destination
	To   []Forward
	// Keep also delivers to From itself.
	Keep bool
	// KeepUnmatched delivers to From what no Forward took.
	KeepUnmatched bool
}

// Forward is one target of a Composite.
type Forward struct {
	Destination message.Destination
	// Selector, if not empty, chooses the messages to forward.
	Selector string
}

// mostSpecific returns the entry whose pattern best matches d, or nil.
func mostSpecific[T any](entries []T, pattern func(*T) message.Destination, d message.Destination) *T {
	var best *T
	for i := range entries {
		entry := &entries[i]
		if pattern(entry).Matches(d) && (best == nil || message.CompareSpecificity(pattern(entry), pattern(best)) >= 0) {
			best = entry
		}
	}
	return best
}
