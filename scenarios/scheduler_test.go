package scenarios

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

const (
	reminderDelay = time.Second
	// lateness allows for a loaded machine. Time in which no broker could serve is excused besides.
	lateness = 15 * time.Second
)

// Scheduled messages arrive, never early and never twice, whichever party dies.
func TestSchedulerRecovery(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]func(*testing.T){
		"journal":      func(t *testing.T) { killWithJobs(t, up(t, "scheduler")) },
		"redis":        func(t *testing.T) { killWithJobs(t, upWithRedis(t, "scheduler-redis")) },
		"redis-faults": redisFails,
		"filter":       overdueJobsAreDropped,
		"tls":          redisOverTLS,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t)
		})
	}
}

func reminders(stack *harness.Stack, name string, via harness.Group, options ...harness.TrafficOption) *harness.Traffic {
	usual := []harness.TrafficOption{harness.Via(via, harness.STOMP), harness.Delay(reminderDelay)}
	return stack.Traffic(harness.Queue(name), append(usual, options...)...)
}

// The master dies with jobs pending, and its successor while thousands are
// firing. Then both are down until every job is overdue.
func killWithJobs(t *testing.T, stack *harness.Stack) {
	pair := stack.Nodes("broker-a", "broker-b")
	first := pair.Active()
	second := pair.Other(first)
	rate, repeats, promises := 2000, 2, []check.Promise{check.NoDuplicates(), check.OnTime(lateness)}
	if brokerUnderTest(t) == activemq {
		// Its scheduler soon falls behind. A kill makes it deliver some jobs twice, and can cost a series a repeat.
		rate, repeats, promises = 100, 0, []check.Promise{check.AtLeastOnce()}
	}
	patient := harness.Timeout(30 * time.Second) // No broker freezes here.
	// The backlog sets the prefetch. With a narrower window than the producer's, the consumer itself would fall behind.
	once := reminders(stack, "once", pair, patient, harness.Rate(rate), harness.InFlight(rate/30), harness.Backlog(rate/5))
	series := reminders(stack, "series", pair, patient, harness.Rate(rate/40), harness.Repeat(repeats, 200*time.Millisecond), harness.Backlog(2))

	series.AwaitConfirmed(5)
	first.Kill()
	first.Start()

	once.AwaitConsumed(rate + stack.Rand().IntN(rate/2))
	second.Kill()
	once.AwaitConfirmed(rate / 4)
	series.AwaitConfirmed(5)

	first.Kill()
	time.Sleep(reminderDelay) // The passing of the due time is the fault.
	pair.Start()
	once.AwaitConfirmed(100)

	once.Verify(promises...)
	series.Verify(promises...)
}

// Redis freezes, dies, comes back, and is wiped. Scheduled sends fail meanwhile,
// and nothing else does: ordinary traffic, takeover and firing go on.
func redisFails(t *testing.T) {
	stack := upWithRedis(t, "scheduler-redis")
	pair, redis := stack.Nodes("broker-a", "broker-b"), stack.Node("redis")
	master := pair.Active()
	standby := pair.Other(master)
	orders := ordersVia(stack, pair)
	jobs := reminders(stack, "reminders", pair, harness.InFlight(8), harness.Backlog(0))
	expectFailure := func(broker *harness.Node) {
		t.Helper()
		err := schedule(t, stack, broker, inAnHour...)
		assert.ErrorContains(t, err, "the job store did not confirm")
		assert.Assert(t, !errors.Is(err, client.ErrRefused), "Redis may have taken it")
		orders.AwaitConfirmed(50)
	}
	assert.NilError(t, schedule(t, stack, master, inAnHour...))

	jobs.AwaitConfirmed(100)
	redis.Pause()
	expectFailure(master)
	redis.Resume()

	// The successor fires jobs that Redis, once it is back, still holds.
	jobs.AwaitConfirmed(100)
	redis.Kill()
	master.Kill()
	expectFailure(pair.Active())
	redis.Start()
	standby.AwaitLog(storeLog)
	jobs.AwaitConfirmed(100)

	jobs.Verify(check.NoDuplicates(), check.OnTime(lateness))
	orders.Verify(check.NoDuplicates(), check.InOrder())
	awaitJobs(t, redis, 1)

	redisCLI(redis, "flushall")
	awaitJobs(t, redis, 1)

	// A Redis that is out of memory takes no job, and says so.
	redisCLI(redis, "config", "set", "maxmemory", "1")
	assert.ErrorContains(t, schedule(t, stack, standby, inAnHour...), "OOM")
	redisCLI(redis, "config", "set", "maxmemory", "0")
	assert.NilError(t, schedule(t, stack, standby, inAnHour...))
	awaitJobs(t, redis, 2)
}

// With the filter, what falls due while both brokers are down expires in Redis,
// and is dropped and counted. A series outlives its overdue occurrences.
func overdueJobsAreDropped(t *testing.T) {
	stack := upWithRedis(t, "scheduler-redis", harness.Env("BROKER_CONFIG", "filtered.xml"))
	pair, redis := stack.Nodes("broker-a", "broker-b"), stack.Node("redis")
	master := pair.Active()
	jobs := reminders(stack, "reminders", pair, harness.LossTimeout(shortLossTimeout))

	jobs.AwaitConsumed(20)
	pair.Other(master).Kill()
	assert.NilError(t, schedule(t, stack, master, "DELAY", strconv.Itoa(int(reminderDelay.Milliseconds())), "PERIOD", "3600000", "REPEAT", "1"))
	seriesDue := time.After(reminderDelay)
	jobs.AwaitConfirmed(1)
	master.Kill()
	awaitJobs(t, redis, 1)
	<-seriesDue
	master.Start()
	jobs.AwaitConfirmed(20)

	result := jobs.Judge(check.NoDuplicates())
	lost := len(result.IDs(check.Lost))
	assert.Assert(t, lost > 0)
	for _, anomaly := range result.Anomalies {
		assert.Equal(t, anomaly.Class, check.Lost, "the only anomaly must be the jobs that were dropped")
	}
	// Besides, it may have dropped the series' first occurrence, and a send that was never confirmed.
	dropped := brokerMetric(t, stack, master, "scheduled_dropped_total")
	assert.Assert(t, lost <= dropped && dropped <= lost+2, "%d lost, %d dropped", lost, dropped)
	assert.Equal(t, brokerMetric(t, stack, master, "scheduled_jobs"), 1)
	awaitJobs(t, redis, 1)
}
