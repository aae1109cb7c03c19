package config

import (
	"time"

	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

var purgeRules = x.All(
	x.Field("schedulePeriodForDestinationPurge", "Default 0, for never. How often to look for idle queues.", x.Millis,
		func(d *draft, period time.Duration) { d.Broker.PurgePeriod = period }),
	x.Ignore[draft](tuningHint, "maxPurgedDestinationsPerSweep"),
)

var purgePolicyRules = x.All(
	x.Field("gcInactiveDestinations", "Default `false`. Deletes a queue that stays empty with no consumer, unless `<destinations>` names it.", x.Bool,
		func(p *policy, on bool) { p.Purge = on }),
	x.Field("inactiveTimeoutBeforeGC", "Default 60000. How long it must stay so.", x.Millis, setPurgeAfter),
	x.Field("inactiveTimoutBeforeGC", "An older spelling.", x.Millis, setPurgeAfter),
	x.Only[policy]("false", "gcWithNetworkConsumers"),
)

func setPurgeAfter(p *policy, idle time.Duration) { p.PurgeAfter = idle }
