package config

import (
	"time"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

const (
	// nominalHeap is the heap that ActiveMQ's start script gives its JVM.
	nominalHeap = 1 << 30
	// unlimited is beyond any disk, yet leaves room to work out a percentage.
	unlimited = 1 << 55
)

var usageRule = x.Group("systemUsage", x.Group("systemUsage",
	whenFullRules(func(d *draft) *broker.WhenFull { return &d.Broker.WhenFull }),
	x.Ignore[draft](tuningHint, "checkLimitsLogLevel"),
	usage("memoryUsage", "Default 1 GiB, or [less in a container](broker.md#memory). Bounds the index and the messages held in memory.",
		func(d *draft, bytes int64) { d.Broker.MemoryLimit, d.hasMemoryLimit = bytes, true },
		x.Field("percentOfJvmHeap", "A share of the default limit.", percent,
			func(d *draft, share int) { d.Broker.MemoryLimit, d.heapPercent = nominalHeap*int64(share)/100, share })),
	usage("storeUsage", "Default 100 GiB. Bounds persistent messages.",
		func(d *draft, bytes int64) { d.Broker.StoreLimit = bytes }, diskShareRule),
	usage("tempUsage", "Default 50 GiB. Bounds non-persistent messages that overflow to disk.",
		func(d *draft, bytes int64) { d.Broker.TempLimit = bytes }, diskShareRule),
	usage("jobSchedulerUsage", "Default 50 GiB. Bounds the messages of scheduled jobs.",
		func(d *draft, bytes int64) { d.Broker.Scheduler.Limit = bytes }, diskShareRule),
))

var diskShareRule = x.Refuse[draft]("a share of the disk is not supported; give a limit", "percentLimit total")

func usage(name, doc string, set func(*draft, int64), more x.Rule[draft]) x.Rule[draft] {
	return x.Group(name, x.Group(name,
		more,
		x.Field("limit", doc+" 0 is no limit.", limitSize, set),
		x.Ignore[draft](tuningHint, "name percentUsageMinDelta pollingTime"),
	))
}

func limitSize(text string) (int64, error) {
	bytes, err := x.Size(text)
	if bytes == 0 || bytes > unlimited {
		bytes = unlimited
	}
	return bytes, err
}

func whenFullRules[T any](field func(*T) *broker.WhenFull) x.Rule[T] {
	return x.All(
		x.Field("sendFailIfNoSpace", "Refuses a send that finds no room. By default it waits.", x.Bool,
			func(target *T, on bool) { field(target).Fail = on }),
		x.Field("sendFailIfNoSpaceAfterTimeout", "Refuses such a send after it has waited this long.", x.Millis,
			func(target *T, wait time.Duration) { field(target).FailAfter = wait }),
	)
}
