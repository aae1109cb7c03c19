package example

import (
	"testing"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

func TestFailover(t *testing.T) {
	t.Parallel()
	stack := harness.Up(t, "compose.yaml")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP))

	orders.AwaitConfirmed(100)
	pair.Active().Kill()
	orders.AwaitConfirmed(100)

	orders.Verify(check.AtLeastOnce(), check.InOrder())
}
