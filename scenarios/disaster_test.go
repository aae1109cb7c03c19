package scenarios

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// A region is lost with its disks. Its Redis replica is promoted, and a broker
// that has never seen the jobs fires every one.
func TestDisasterRecovery(t *testing.T) {
	t.Parallel()
	const jobs = 1500 // More than Redis lists in one page.
	// No job may fall due before the region is lost, since a fired message is on that region's disk alone.
	const delay = 15 * time.Second
	stack := upWithRedis(t, "regions")
	east, west, replica := stack.Node("broker-east"), stack.Node("broker-west"), stack.Node("redis-west")
	west.AwaitLog("READONLY")
	east.AwaitLog(storeLog)
	traffic := stack.Traffic(harness.Queue("reminders"),
		harness.Via(stack.Nodes("broker-east", "broker-west"), harness.STOMP),
		harness.Delay(delay), harness.Messages(jobs), harness.Rate(harness.Unlimited), harness.InFlight(256), harness.Backlog(0))

	traffic.AwaitConfirmed(jobs)
	stack.Nodes("broker-east").Lose()
	awaitReplica(t, stack.Node("redis-east"), replica)
	stack.Nodes("redis-east").Lose()
	replicated := len(jobsIn(replica))
	assert.Assert(t, replicated >= jobs, "the replica has %d of %d jobs", replicated, jobs) // A retried send adds one.
	assert.Equal(t, brokerMetric(t, stack, west, "scheduled_jobs"), 0)

	redisCLI(replica, "replicaof", "no", "one")
	assert.Equal(t, traffic.Verify(check.AtLeastOnce()).Counts.Delivered, jobs)
	assert.Equal(t, brokerMetric(t, stack, west, "job_store_loaded_total"), replicated)
	assert.Assert(t, brokerMetric(t, stack, west, "scheduled_fired_total") > replicated, "each job fires, and the drain's marker")
	awaitJobs(t, replica, 0)
}

// awaitReplica waits until the replica has every write: each one changes the owner key.
func awaitReplica(t *testing.T, primary, replica *harness.Node) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if want, got := redisCLI(primary, "get", ownerKey), redisCLI(replica, "get", ownerKey); got != want {
			return poll.Continue("the replica is at %q, and the primary at %q", got, want)
		}
		return poll.Success()
	}, poll.WithTimeout(time.Minute))
}

// A broker with another disk takes over the jobs while their owner is alive. The
// old owner is fenced, and can change nothing in Redis.
func TestJobStoreIsFenced(t *testing.T) {
	t.Parallel()
	stack := upWithRedis(t, "regions", harness.Env("WEST_REDIS", "redis-east"))
	east, west, redis := stack.Node("broker-east"), stack.Node("broker-west"), stack.Node("redis-east")
	stack.Nodes("broker-east", "broker-west").Kill()
	east.Start()
	east.AwaitLog(storeLog)
	assert.NilError(t, schedule(t, stack, east, inAnHour...))

	// A job from a newer mqbroker is neither loaded nor touched.
	redisCLI(redis, "set", "mqbroker:scheduler:job:newer", "\x02 unknown")
	west.Start()
	west.AwaitLog(storeLog)
	west.AwaitLog("stored in format 2")
	assert.Equal(t, brokerMetric(t, stack, west, "scheduled_jobs"), 1)

	assert.ErrorContains(t, schedule(t, stack, east, inAnHour...), "another broker has taken over the job store")
	assert.NilError(t, schedule(t, stack, west, inAnHour...))
	assert.Equal(t, len(jobsIn(redis)), 3)
}
