package scenarios

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// A frozen master keeps its lock and its sockets, yet is replaced. Thawed, it
// confirms nothing that was waiting for it, and becomes a standby that works.
func TestFrozenMaster(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "its standby waits for ever on the lock that a frozen master keeps")
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	standby := pair.Other(master)
	orders := ordersVia(stack, pair)
	loyal := openSession(t, stack, master, harness.STOMP)

	orders.AwaitConfirmed(100)
	master.Pause()
	orders.AwaitConfirmed(100)
	assert.Equal(t, orders.ServedBy(), standby.Name())

	answer := make(chan error, 1)
	assert.NilError(t, loyal.Send(harness.Queue("late"), client.Message{Persistent: true}, func(err error) { answer <- err }))
	master.Resume()
	assert.ErrorContains(t, <-answer, "connection", "the deposed master must hang up, not confirm")
	master.AwaitLog("deposed")
	assert.Equal(t, pair.Active().Name(), standby.Name())

	standby.Kill()
	orders.AwaitConfirmed(100)
	assert.Equal(t, orders.ServedBy(), master.Name())

	orders.Verify(check.NoDuplicates(), check.InOrder())
}
