package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// Someone deletes the lock file under load. A restarted standby then finds no
// lock to wait on, and still there is one active broker and no loss.
func TestLockFileDeleted(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "without lockKeepAlivePeriod, it then has two masters")
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair, harness.Rate(500), harness.InFlight(8))

	orders.AwaitConfirmed(200)
	pair.Active().DeleteFile(storeDir + "/lock")
	orders.AwaitConfirmed(500)

	standby := pair.Other(pair.Active())
	standby.Kill()
	standby.Start()
	orders.AwaitConfirmed(500)

	pair.Active().Kill()
	orders.AwaitConfirmed(200)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// Someone deletes the active broker's epoch file, which deposes it while it runs at full speed. Its successor
// serves well before its next lease tick, so only the check after each sync keeps it from confirming into the void.
func TestEpochFileDeleted(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "it has no epochs")
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	// With no consumer and no probe, since a delivery makes the broker check its epoch too.
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP),
		harness.HoldConsumers(), harness.Rate(500), harness.InFlight(8))

	for epoch := 1; epoch <= 4; epoch++ {
		orders.AwaitConfirmed(50)
		master := pair.Active()
		master.DeleteFile(fmt.Sprintf("%s/epoch-%010d", storeDir, epoch))
		awaitEpoch(t, stack, epoch+1)
	}
	orders.AwaitConfirmed(50)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// awaitEpoch waits until one of the pair serves in an epoch. The deposed broker may well be its own successor.
func awaitEpoch(t *testing.T, stack *harness.Stack, epoch int) {
	t.Helper()
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		if logs := stack.Node("broker-a").Log() + stack.Node("broker-b").Log(); !strings.Contains(logs, fmt.Sprintf("epoch=%d listening", epoch)) {
			return poll.Continue("no broker serves in epoch %d:\n%s", epoch, logs)
		}
		return poll.Success()
	}, poll.WithTimeout(longEnough))
}
