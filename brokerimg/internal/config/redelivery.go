package config

import (
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/message"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

// redelivery is a redeliveryPolicy, whose factors count only when they are switched on.
type redelivery struct {
	broker.RedeliveryPolicy
	covers          destinations
	backOff, jitter bool
	multiplier      float64
	jitterPercent   int
}

func openRedelivery(*draft) *redelivery {
	return &redelivery{RedeliveryPolicy: broker.DefaultRedeliveryPolicy(), multiplier: 5, jitterPercent: 15}
}

func addRedelivery(d *draft, r *redelivery, pattern message.Destination) {
	r.Pattern = pattern
	if r.backOff {
		r.Multiplier = r.multiplier
	}
	if r.jitter {
		r.Jitter = float64(r.jitterPercent) / 100
	}
	d.Broker.Redelivery.Policies = append(d.Broker.Redelivery.Policies, r.RedeliveryPolicy)
}

var redeliveryRule = x.Mark("redeliveryPlugin", "Gives a rejected message more tries before it is dead-lettered.",
	func(d *draft) { d.Broker.Redelivery = &broker.Redelivery{} },
	x.Field("sendToDlqIfMaxRetriesExceeded", "Default `true`. With `false`, a message that has used its tries is dropped.", x.Bool,
		func(d *draft, on bool) { d.Broker.Redelivery.DiscardExhausted = !on }),
	x.Field("fallbackToDeadLetter", "Default `true`. With `false`, a rejected message that no policy covers is dropped.", x.Bool,
		func(d *draft, on bool) { d.Broker.Redelivery.DiscardUnmatched = !on }),
	x.Group("redeliveryPolicyMap", x.Group("redeliveryPolicyMap",
		entryMap("redeliveryPolicyEntries", "redeliveryPolicy", openRedelivery, func(r *redelivery) *destinations { return &r.covers }, addRedelivery,
			x.Field("maximumRedeliveries", "Default 6; -1 is no limit.", countOrNone, func(r *redelivery, n int) { r.Maximum = n }),
			x.Field("initialRedeliveryDelay", "Default 1000. The wait before the first redelivery.", x.Millis,
				func(r *redelivery, wait time.Duration) { r.InitialDelay = wait }),
			x.Field("redeliveryDelay", "Default 1000. The wait before each later one.", x.Millis,
				func(r *redelivery, wait time.Duration) { r.Delay = wait }),
			x.Field("useExponentialBackOff", "Default `false`. Makes each wait a multiple of the one before.", x.Bool,
				func(r *redelivery, on bool) { r.backOff = on }),
			x.Field("backOffMultiplier", "Default 5.", x.Float, func(r *redelivery, factor float64) { r.multiplier = factor }),
			x.Field("maximumRedeliveryDelay", "Default -1, no limit. The longest wait that back-off reaches.", x.Millis,
				func(r *redelivery, wait time.Duration) { r.MaxDelay = wait }),
			x.Field("useCollisionAvoidance", "Default `false`. Varies each wait at random.", x.Bool,
				func(r *redelivery, on bool) { r.jitter = on }),
			x.Field("collisionAvoidancePercent", "Default 15. How far, either way.", x.Int(0, 100),
				func(r *redelivery, share int) { r.jitterPercent = share }),
			x.Ignore[redelivery]("only a client reads it", "preDispatchCheck"),
		),
	)),
)
