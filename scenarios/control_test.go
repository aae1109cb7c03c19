package scenarios

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// A control that must be caught. Non-persistent messages die with the master, so
// judged as if they were durable, exactly those in the backlog are lost.
func TestLossIsCaught(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair, harness.NonPersistent(), harness.Messages(30), harness.Backlog(6))

	orders.AwaitBacklog()
	pair.Active().Kill()

	result := orders.Judge(check.AsIfDurable())
	assert.Equal(t, result.Verdict, check.Fail)
	assert.DeepEqual(t, result.IDs(check.Lost), []uint64{25, 26, 27, 28, 29, 30})
}
