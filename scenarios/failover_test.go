package scenarios

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// The master is killed in the middle of 100 messages. The clients move to the
// standby, and every message arrives, in order.
func TestFailover(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP),
		harness.Exclusive(), harness.Messages(100), harness.Rate(20))

	orders.AwaitConfirmed(25)
	master.Kill()
	orders.AwaitConfirmed(75)

	assert.Equal(t, orders.ServedBy(), pair.Other(master).Name())
	result := orders.Verify(check.NoDuplicates(), check.InOrder())
	assert.Equal(t, result.Counts.Delivered, 100)
}
