package config

import (
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// policy is a policyEntry, which may cover both queues and topics.
type policy struct {
	broker.Policy
	covers                       destinations
	queueInMemory, topicInMemory bool
	// inherited is the broker's setting, of which an entry may override either half.
	inherited broker.WhenFull
}

func openPolicy(d *draft) *policy {
	return &policy{Policy: broker.DefaultPolicy(), inherited: d.Broker.WhenFull}
}

func addPolicy(d *draft, p *policy, pattern message.Destination) {
	p.Pattern, p.InMemory = pattern, p.queueInMemory
	if pattern.Kind.IsTopic() {
		p.InMemory = p.topicInMemory
	}
	d.Broker.Policies = append(d.Broker.Policies, p.Policy)
}

var policiesRule = x.Group("destinationPolicy", x.Group("policyMap",
	entryMap("policyEntries", "policyEntry", openPolicy, func(p *policy) *destinations { return &p.covers }, addPolicy,
		flowRules, dispatchRules, advisoryRules, cursorRules, deadLetterRule, purgePolicyRules, networkPolicyRules,
		x.Ignore[policy](tuningHint, `maxPageSize maxBrowsePageSize maxExpirePageSize cursorMemoryHighWaterMark useCache optimizedDispatch
			lazyDispatch usePrefetchExtension reduceMemoryFootprint minimumMessageSize blockedProducerWarningInterval
			doOptimzeMessageStorage optimizeMessageStoreInFlightLimit enableAudit maxAuditDepth maxQueueAuditDepth
			maxProducersToAudit useTopicSubscriptionInflightStats <messageGroupMapFactory>`),
	),
))

var flowRules = x.All(
	x.Field("memoryLimit", "With a VM cursor, producers wait at this size. Otherwise it bounds the cache, and the rest stays on disk.", x.Size,
		func(p *policy, bytes int64) { p.MemoryLimit = min(bytes, unlimited) }),
	x.Field("producerFlowControl", "Default `true`. With `false`, a VM cursor's backlog overflows to disk.", x.Bool,
		func(p *policy, on bool) { p.FlowControl = on }),
	x.Field("storeUsageHighWaterMark", "Default 100. The percentage of the store's limit at which persistent sends wait.", percent,
		func(p *policy, share int) { p.StorePercent = share }),
	whenFullRules(func(p *policy) *broker.WhenFull {
		p.WhenFull = &p.inherited
		return p.WhenFull
	}),
	x.Choice("pendingMessageLimitStrategy",
		x.Group("constantPendingMessageLimitStrategy",
			x.Field("limit", "How many messages wait for a non-durable subscriber beyond its prefetch; the oldest are dropped. -1 is no limit.",
				countOrNone, func(p *policy, limit int) { p.PendingLimit = limit }).Required()),
		x.Refuse[policy]("not supported; use constantPendingMessageLimitStrategy", "<prefetchRatePendingMessageLimitStrategy>"),
	),
	x.Choice("messageEvictionStrategy",
		usual("oldestMessageEvictionStrategy", x.Ignore[policy](tuningHint, "evictExpiredMessagesHighWatermark")),
		x.Refuse[policy](notSupported, "<oldestMessageWithLowestPriorityEvictionStrategy> <uniquePropertyMessageEvictionStrategy>"),
	),
)

var dispatchRules = x.All(
	x.Field("prioritizedMessages", "Default `true`, unlike ActiveMQ. Delivers higher priorities first.", x.Bool,
		func(p *policy, on bool) { p.Prioritized = on }),
	x.Field("expireMessagesPeriod", "Default 1000. The least time between sweeps for expired messages; 0 is no sweep.", x.Millis,
		func(p *policy, period time.Duration) { p.ExpiryPeriod = period }),
	x.Field("allConsumersExclusiveByDefault", "Default `false`. Gives a queue to one consumer at a time.", x.Bool,
		func(p *policy, on bool) { p.Exclusive = on }),
	x.Field("useConsumerPriority", "Default `true`. Serves consumers of higher priority first.", x.Bool,
		func(p *policy, on bool) { p.ConsumerPriority = on }),
	x.Field("queuePrefetch", "Default 1000, for consumers that choose none.", count, func(p *policy, n int) { p.QueuePrefetch = n }),
	x.Field("queueBrowserPrefetch", "Default 500.", count, func(p *policy, n int) { p.BrowserPrefetch = n }),
	x.Field("topicPrefetch", "Default 32767.", count, func(p *policy, n int) { p.TopicPrefetch = n }),
	x.Field("durableTopicPrefetch", "Default 100.", count, func(p *policy, n int) { p.DurablePrefetch = n }),
	x.Only[policy]("false", "strictOrderDispatch", "alwaysRetroactive", "persistJMSRedelivered"),
	x.Only[policy]("0", "consumersBeforeDispatchStarts", "timeBeforeDispatchStarts"),
	x.Only[policy]("-1", "maxDestinations"),
	x.Choice("dispatchPolicy",
		usual("roundRobinDispatchPolicy"), usual("simpleDispatchPolicy"), usual("strictOrderDispatchPolicy"),
		x.Refuse[policy](notSupported, "<priorityDispatchPolicy> <priorityNetworkDispatchPolicy> <clientIdFilterDispatchPolicy>"),
	),
	x.Choice("subscriptionRecoveryPolicy",
		usual("noSubscriptionRecoveryPolicy"),
		x.Refuse[policy]("retroactive consumers are not supported", `<lastImageSubscriptionRecoveryPolicy> <timedSubscriptionRecoveryPolicy>
			<fixedCountSubscriptionRecoveryPolicy> <fixedSizedSubscriptionRecoveryPolicy> <queryBasedSubscriptionRecoveryPolicy>
			<retainedMessageSubscriptionRecoveryPolicy>`),
	),
	x.Refuse[policy](notSupported, "<slowConsumerStrategy> <messageInterceptorStrategy>"),
)

var advisoryRules = x.All(
	x.Field("advisoryWhenFull", "Default `false`. Announces each send that finds no room.", x.Bool,
		func(p *policy, on bool) { p.AdviseWhenFull = on }),
	x.Field("includeBodyForAdvisory", "Default `false`. Keeps the body in an advisory about a message.", x.Bool,
		func(p *policy, on bool) { p.AdvisoryBodies = on }),
	x.Only[policy]("false", "advisoryForConsumed", "advisoryForDelivery", "advisoryForDispatched", "advisoryForDiscardingMessages",
		"advisoryForFastProducers", "advisoryForSlowConsumers", "sendAdvisoryIfNoConsumers"),
)

const inMemoryDoc = "The backlog stays in memory, and producers wait when that is full."

var cursorRules = x.All(
	x.Choice("pendingQueuePolicy",
		x.Mark("vmQueueCursor", inMemoryDoc, func(p *policy) { p.queueInMemory = true }),
		usual("storeCursor"), usual("fileQueueCursor")),
	x.Choice("pendingSubscriberPolicy",
		x.Mark("vmCursor", inMemoryDoc, func(p *policy) { p.topicInMemory = true }),
		usual("fileCursor")),
	x.Choice("pendingDurableSubscriberPolicy",
		x.Mark("vmDurableCursor", inMemoryDoc, func(p *policy) { p.DurableInMemory = true }),
		usual("fileDurableSubscriberCursor"),
		usual("storeDurableSubscriberCursor", x.Ignore[policy](tuningHint, "immediatePriorityDispatch useCache"))),
)

// usual honours an element that asks for what the broker does anyway.
func usual(name string, rules ...x.Rule[policy]) x.Rule[policy] {
	return x.Mark(name, "The same as the default.", func(*policy) {}, rules...)
}
