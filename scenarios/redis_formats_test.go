package scenarios

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

var keepSample = flag.Bool("keep-sample", false, "save a sample of Redis jobs for a new format version")

// A broker on an empty disk carries on the jobs that each version left in Redis.
func TestJobsOfEachVersionLoadFromRedis(t *testing.T) {
	t.Parallel()
	versions, err := filepath.Glob("../brokerimg/testdata/format-*")
	assert.NilError(t, err)
	if *keepSample {
		saveJobs(t, filepath.Join(versions[len(versions)-1], "redis.txt"))
	}
	assert.Assert(t, len(versions) > 0)
	for _, dir := range versions {
		commands, err := os.ReadFile(filepath.Join(dir, "redis.txt"))
		assert.NilError(t, err)
		stack, broker, redis := upWithStoppedBrokers(t)
		redis.Exec("sh", "-c", `printf %s "$1" | redis-cli -e`, "sh", string(commands))
		broker.Start()
		broker.AwaitLog(storeLog)
		assert.Equal(t, brokerMetric(t, stack, broker, "job_store_loaded_total"), 3)

		// Two are overdue, and the series has its last occurrence still to come.
		conn := dialSTOMP(t, stack, broker)
		arrivals := make(chan string, 3)
		assert.NilError(t, conn.Subscribe(harness.Queue("jobs"), 3, func(d client.Delivery) {
			arrivals <- fmt.Sprint(string(d.Body), " ", d.Properties["color"], " ", d.Persistent)
		}, func(error) {}))
		assert.Equal(t, <-arrivals, "once red true")
		assert.Equal(t, <-arrivals, "series blue false")
		awaitJobs(t, redis, 2)
	}
}

// A Redis that a newer mqbroker owns is left as it is, and ordinary traffic goes on.
func TestRedisOfANewerVersionIsRefused(t *testing.T) {
	t.Parallel()
	stack, broker, redis := upWithStoppedBrokers(t)
	redisCLI(redis, "mset", ownerKey, "2 unknown", "mqbroker:scheduler:job:newer", "\x02 unknown")
	before := dumpKeys(redis)
	broker.Start()
	broker.AwaitLog("a newer mqbroker may have written it")
	assert.ErrorContains(t, schedule(t, stack, broker, inAnHour...), "not in format 1")
	assert.NilError(t, schedule(t, stack, broker))
	assert.Equal(t, dumpKeys(redis), before)
}

func upWithStoppedBrokers(t *testing.T) (stack *harness.Stack, broker, redis *harness.Node) {
	t.Helper()
	stack = upWithRedis(t, "scheduler-redis")
	stack.Nodes("broker-a", "broker-b").Kill()
	redis = stack.Node("redis")
	redisCLI(redis, "flushall")
	return stack, stack.Node("broker-a"), redis
}

// dumpKeys returns commands for redis-cli that would set every key again.
func dumpKeys(redis *harness.Node) string {
	var commands strings.Builder
	for _, key := range slices.Sorted(strings.FieldsSeq(redisCLI(redis, "keys", "*"))) {
		fmt.Fprintln(&commands, "SET", key, redisCLI(redis, "--no-raw", "get", key))
	}
	return commands.String()
}

func saveJobs(t *testing.T, path string) {
	stack := upWithRedis(t, "scheduler-redis")
	pair := stack.Nodes("broker-a", "broker-b")
	conn := dialSTOMP(t, stack, pair.Active())
	const soon, ninetyYears = "5000", "2838240000000"
	for _, m := range []client.Message{
		{Body: []byte("once"), Persistent: true, Properties: map[string]string{"color": "red", "AMQ_SCHEDULED_DELAY": soon}},
		{Body: []byte("series"), Properties: map[string]string{
			"color": "blue", "AMQ_SCHEDULED_DELAY": soon, "AMQ_SCHEDULED_PERIOD": ninetyYears, "AMQ_SCHEDULED_REPEAT": "1",
		}},
		{Body: []byte("cron"), Properties: map[string]string{"AMQ_SCHEDULED_DELAY": ninetyYears, "AMQ_SCHEDULED_CRON": "0 0 1 1 *"}},
	} {
		assert.NilError(t, sendAndWait(t, conn, harness.Queue("jobs"), m))
	}
	pair.Kill()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	assert.NilError(t, err)
	_, err = file.WriteString(dumpKeys(stack.Node("redis")))
	assert.NilError(t, err)
	assert.NilError(t, file.Close())
}
