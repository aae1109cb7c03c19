package scenarios

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

// The old master comes back as a standby, and leaves the new one alone. When
// that is killed in turn, the clients return to the first.
func TestFailback(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	first := pair.Active()
	second := pair.Other(first)
	orders := ordersVia(stack, pair)

	orders.AwaitConfirmed(100)
	first.Kill()
	orders.AwaitConfirmed(100)

	first.Start()
	first.AwaitLog(brokerUnderTest(t).standbyLog)
	orders.AwaitConfirmed(100)
	assert.Equal(t, pair.Active().Name(), second.Name())

	second.Kill()
	orders.AwaitConfirmed(100)
	assert.Equal(t, orders.ServedBy(), first.Name())

	orders.Verify(check.NoDuplicates(), check.InOrder())
}
