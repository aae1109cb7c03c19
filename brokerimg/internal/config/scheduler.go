package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler/redis"
	x "github.com/mqchaos/mqchaos/brokerimg/internal/xmlconf"
)

const (
	redisStoreClass  = "org.apache.activemq.broker.scheduler.redis.RedisJobSchedulerStore"
	redisFilterClass = redisStoreClass + "FilterExpiredFactory"
	jobsInJournal    = "jobs are kept in the broker's own store, which its standbys share"
)

var schedulerRules = x.All(
	x.Field("schedulerSupport", "Default `true`. With `false`, a scheduled send is refused; `<redeliveryPlugin>` works either way.", x.Bool,
		func(d *draft, on bool) { d.Broker.Scheduler.Off = !on }),
	x.Field("maxSchedulerRepeatAllowed", "Default 1000. Bounds `AMQ_SCHEDULED_REPEAT`.", count,
		func(d *draft, most int) { d.Broker.Scheduler.MaxRepeat = most }),
	x.Ignore[draft](jobsInJournal, "schedulerDirectory schedulerDirectoryFile"),
	x.Choice("jobSchedulerStore",
		x.Child("bean", "Keeps a copy of the scheduled jobs in Redis.", openRedisStore, addRedisStore,
			property("redisAddress", "Required. `redis://HOST:PORT`, or `rediss://` for TLS, with an optional `/DATABASE`.", (*redisStore).setAddress),
			property("redisPassword", "Default none.", func(s *redisStore, password string) error { s.Password = password; return nil }),
			property("sslEnableEndpointIdentification", "Default `true`. With `false` the host name is not checked; the chain always is.",
				(*redisStore).setHostCheck),
			x.Child("property", "Drops overdue occurrences at load. Give the filter's bean as `ref`, or inside.",
				func(s *redisStore) *redisStore { return s }, needFilter,
				x.Attr("ref", "", (*redisStore).useFilter),
				x.Group("ref", x.Attr("bean", "", (*redisStore).useFilter).Required()),
				x.Mark("bean", "", func(s *redisStore) { s.Expire = true }).Where("class", redisFilterClass),
			).Where("name", "filterFactory"),
			x.Ignore[redisStore](jobsInJournal, "<property>").Where("name", "directory"),
			x.Ignore[redisStore](jvmPlumbing, "name lazy-init"),
		).Where("class", redisStoreClass),
		x.Refuse[draft]("only the Redis job store is supported; with no jobSchedulerStore, jobs are kept in the journal",
			"<bean> <kahaDBJobScheduler> <inMemoryJobSchedulerStore>"),
	),
)

var jobFilterRule = x.Mark("bean", "A filter for the Redis job store's `filterFactory`.", func(*draft) {},
	x.Attr("id", "", addJobFilter), x.Attr("name", "", addJobFilter), x.Ignore[draft](jvmPlumbing, "lazy-init"),
).Where("class", redisFilterClass).Repeated()

func addJobFilter(d *draft, id string) error {
	d.jobFilters = append(d.jobFilters, strings.TrimSpace(id))
	return nil
}

// redisStore is the Redis job store's bean while it is being read.
type redisStore struct {
	redis.Options
	filters []string
}

func openRedisStore(d *draft) *redisStore { return &redisStore{filters: d.jobFilters} }

func addRedisStore(d *draft, s *redisStore, _ *x.Element) error {
	if s.Address == "" {
		return errors.New("needs the property redisAddress")
	}
	d.Redis, d.Broker.Scheduler.DropOverdue = &s.Options, s.Expire
	return nil
}

func (s *redisStore) setAddress(address string) error {
	s.Address = strings.TrimSpace(address)
	return redis.CheckAddress(s.Address)
}

func (s *redisStore) setHostCheck(text string) error {
	check, err := x.Bool(text)
	s.SkipHostCheck = !check
	return err
}

func (s *redisStore) useFilter(id string) error {
	if s.Expire = slices.Contains(s.filters, strings.TrimSpace(id)); !s.Expire {
		return fmt.Errorf("no bean of class %s has the id %.40q", redisFilterClass, id)
	}
	return nil
}

func needFilter(_, s *redisStore, _ *x.Element) error {
	if !s.Expire {
		return errors.New("needs a ref to a bean of class " + redisFilterClass)
	}
	return nil
}
