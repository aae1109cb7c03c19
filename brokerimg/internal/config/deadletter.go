package config

import (
	"errors"
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

var deadLetterRule = x.Choice("deadLetterStrategy",
	x.Mark("sharedDeadLetterStrategy", "The default: one destination for all dead letters.", func(*policy) {},
		deadLetterOptions,
		x.Choice("deadLetterQueue", destinationElements("Replaces `ActiveMQ.DLQ`.", func(p *policy, named destinations) error {
			if len(named) > 1 || named[0].IsPattern() {
				return errors.New("must name one destination, with no wildcard")
			}
			p.DeadLetter.Shared = named[0]
			return nil
		})),
	),
	x.Mark("individualDeadLetterStrategy", "Each destination has its own, named after it.",
		func(p *policy) { p.DeadLetter.Individual = broker.DefaultIndividualDeadLetter() },
		deadLetterOptions,
		deadLetterName("queue", "Queue", func(p *policy) *broker.DeadLetterName { return &p.DeadLetter.Individual.ForQueues }),
		deadLetterName("topic", "Topic", func(p *policy) *broker.DeadLetterName { return &p.DeadLetter.Individual.ForTopics }),
		x.Field("destinationPerDurableSubscriber", "Default `false`. Appends `.CLIENTID:NAME` for a durable subscription.", x.Bool,
			func(p *policy, on bool) { p.DeadLetter.Individual.PerSubscriber = on }),
	),
	x.Mark("discarding", "Drops dead letters.", func(p *policy) { p.DeadLetter.Discard = true }, deadLetterOptions),
)

var deadLetterOptions = x.All(
	x.Field("processExpired", "Default `true`. Includes messages that expired.", x.Bool,
		func(p *policy, on bool) { p.DeadLetter.Expired = on }),
	x.Field("processNonPersistent", "Includes non-persistent messages. Unset, rejected ones are included and expired ones are not.", x.Bool,
		func(p *policy, on bool) {
			p.DeadLetter.ExpiredNonPersistent, p.DeadLetter.RejectedNonPersistent = on, on
		}),
	x.Field("expiration", "Default 0, for ever. How long a dead letter lives.", x.Millis,
		func(p *policy, life time.Duration) { p.DeadLetter.TimeToLive = life }),
	x.Ignore[policy](tuningHint, "enableAudit maxAuditDepth maxProducersToAudit"),
)

func deadLetterName(lower, upper string, field func(*policy) *broker.DeadLetterName) x.Rule[policy] {
	return x.All(
		x.Field(lower+"Prefix", "Default `ActiveMQ.DLQ."+upper+".`", x.Verbatim, func(p *policy, text string) { field(p).Prefix = text }),
		x.Field(lower+"Suffix", "Default none.", x.Verbatim, func(p *policy, text string) { field(p).Suffix = text }),
		x.Field("useQueueFor"+upper+"Messages", "Default `true`. With `false`, dead letters go to a topic.", x.Bool, func(p *policy, queue bool) {
			if !queue {
				field(p).Kind = message.Topic
			}
		}),
	)
}
