package scenarios

import (
	"strings"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// Both nodes die at once with a backlog, so only the disk has it.
func TestBothNodesKilled(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair, harness.Backlog(500), harness.Rate(1000), harness.InFlight(8))

	orders.AwaitConfirmed(1000)
	pair.Kill()
	pair.Start()
	orders.AwaitConfirmed(100)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// The master is stopped as in a rolling upgrade, and then the node that took over.
func TestCleanStop(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	standby := pair.Other(master)
	orders := ordersVia(stack, pair)

	orders.AwaitConfirmed(100)
	master.Stop()
	orders.AwaitConfirmed(100)
	assert.Equal(t, orders.ServedBy(), standby.Name())

	standby.Stop()
	master.Start()
	orders.AwaitConfirmed(100)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// The standby dies after it has begun to write to the store and before it
// serves, and so leaves a takeover half done. The seed picks the write. Three
// kills must land in that window.
func TestStandbyKilledDuringTakeover(t *testing.T) {
	t.Parallel()
	broker := brokerUnderTest(t)
	stack := up(t, "failover", harness.Overlay("../compose/failover/init.yaml"))
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair)

	for round, landed := 1, 0; landed < 3; round++ {
		assert.Assert(t, round <= 30, "the standby was nearly always serving before it could be killed")
		orders.AwaitConfirmed(50)
		master := pair.Active()
		standby := pair.Other(master)
		standby.AwaitLog(broker.standbyLog)

		standby.Pause()
		master.Kill()
		standby.KillOnWrite(storeDir, 1+stack.Rand().IntN(6))
		if !strings.Contains(standby.Log(), broker.activeLog) {
			landed++
		}
		pair.Start()
	}
	orders.AwaitConfirmed(50)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}
