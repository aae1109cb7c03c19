package scenarios

import (
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// What the scenarios with a Redis job store share.

const (
	jobKeys  = "mqbroker:scheduler:job:*"
	ownerKey = "mqbroker:scheduler:owner"
	storeLog = "the job store is ready"
)

var redisImage = once(images.Redis)

func upWithRedis(t *testing.T, topology string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	skipOnActiveMQ(t, "it has no Redis job store")
	return up(t, topology, append(options, withImage(t, "REDIS_IMAGE", redisImage))...)
}

func redisCLI(redis *harness.Node, command ...string) string {
	return strings.TrimSpace(redis.Exec(append([]string{"redis-cli", "-e"}, command...)...))
}

func jobsIn(redis *harness.Node) []string { return strings.Fields(redisCLI(redis, "keys", jobKeys)) }

func awaitJobs(t *testing.T, redis *harness.Node, want int) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if got := len(jobsIn(redis)); got != want {
			return poll.Continue("%s has %d jobs, not %d", redis, got, want)
		}
		return poll.Success()
	}, poll.WithTimeout(time.Minute))
}

// schedule sends one message to a queue that nobody reads, and returns the broker's answer. Properties
// are names and values in turn.
func schedule(t *testing.T, stack *harness.Stack, broker *harness.Node, properties ...string) error {
	t.Helper()
	conn := dialSTOMP(t, stack, broker)
	defer conn.Close()
	m := client.Message{Persistent: true, Properties: map[string]string{}}
	for i := 0; i < len(properties); i += 2 {
		m.Properties["AMQ_SCHEDULED_"+properties[i]] = properties[i+1]
	}
	return sendAndWait(t, conn, harness.Queue("unread"), m)
}

func dialSTOMP(t *testing.T, stack *harness.Stack, broker *harness.Node) client.Conn {
	t.Helper()
	conn, err := client.Dial(t.Context(), harness.STOMP, stack.Addr(broker.Name(), 61613), client.Options{Timeout: time.Minute})
	assert.NilError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func sendAndWait(t *testing.T, conn client.Conn, to client.Destination, m client.Message) error {
	t.Helper()
	answer := make(chan error, 1)
	assert.NilError(t, conn.Send(to, m, func(err error) { answer <- err }))
	return <-answer
}

var inAnHour = []string{"DELAY", "3600000"}
