package config

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg/internal/broker"
	"github.com/mqchaos/mqchaos/brokerimg/internal/scheduler/redis"
)

// redisXML puts the properties on line 2, and the filter's bean after the broker that refers to it.
func redisXML(properties string) string {
	return "<beans>" + brokerXML("", `<jobSchedulerStore><bean xmlns="http://www.springframework.org/schema/beans" class="`+
		redisStoreClass+`">`+properties+`</bean></jobSchedulerStore>
		<systemUsage><systemUsage><jobSchedulerUsage><jobSchedulerUsage limit="3 mb"/></jobSchedulerUsage></systemUsage></systemUsage>`) +
		`<bean id="expired" class="` + redisFilterClass + `"/></beans>`
}

const plainAddress = `<property name="redisAddress" value="redis://cache:6379"/>`

func TestRedisJobStore(t *testing.T) {
	filtered := redis.Options{Address: "redis://cache:6379", Expire: true}
	for properties, want := range map[string]redis.Options{
		plainAddress: {Address: "redis://cache:6379"},
		plainAddress + `<property name="filterFactory" ref="expired"/>`:                                     filtered,
		plainAddress + `<property name="filterFactory"><ref bean="expired"/></property>`:                    filtered,
		plainAddress + `<property name="filterFactory"><bean class="` + redisFilterClass + `"/></property>`: filtered,
		`<property name="redisAddress"><value>rediss://cache:6380/2</value></property><property name="redisPassword" value="${SECRET}"/>
		<property name="sslEnableEndpointIdentification" value="false"/>`: {Address: "rediss://cache:6380/2", Password: "hunter2", SkipHostCheck: true},
	} {
		c, err := Load(write(t, t.TempDir(), "activemq.xml", redisXML(properties)), environment{"SECRET": "hunter2"}.lookup)
		assert.NilError(t, err)
		assert.Equal(t, *c.Redis, want)
		assert.Equal(t, c.Broker.Scheduler, broker.Scheduler{MaxRepeat: 1000, Limit: 3 << 20, DropOverdue: want.Expire})
	}
}

func TestWrongRedisJobStoreStopsTheStart(t *testing.T) {
	for properties, want := range map[string]string{
		`<property name="redisPassword" value="hunter2"/>`:                                 "needs the property redisAddress",
		`<property name="redisAddress" value="cache:6379"/>`:                               "must be redis://HOST:PORT",
		`<property name="redisAddress" value="redis://"/>`:                                 "must be redis://HOST:PORT",
		`<property name="redisAddress" value="redis://cache:99999"/>`:                      "must be redis://HOST:PORT",
		`<property name="redisAddress" value="redis://:hunter2@cache:port"/>`:              "must be redis://HOST:PORT",
		`<property name="redisAddress" value="rediss://:hunter2@cache?skip_verify=true"/>`: "no options",
		plainAddress + `<property name="redisPasword" value="hunter2"/>`:                   "redisPasword",
		plainAddress + `<property name="sslEnableEndpointIdentification" value="nope"/>`:   "is not true or false",
		plainAddress + `<property name="filterFactory" ref="missing"/>`:                    `has the id "missing"`,
		plainAddress + `<property name="filterFactory"/>`:                                  "needs a ref",
	} {
		_, err := Load(write(t, t.TempDir(), "activemq.xml", redisXML(properties)), noVariables)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "activemq.xml:2: ")
		assert.Assert(t, !strings.Contains(err.Error(), "hunter2"), err)
	}
}
