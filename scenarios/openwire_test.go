package scenarios

import (
	"testing"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// The harness's own OpenWire client gets through the death of the master.
func TestFailoverOverOpenWire(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.OpenWire), harness.Exclusive())

	orders.AwaitConfirmed(100)
	pair.Active().Kill()
	orders.AwaitConfirmed(100)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}
