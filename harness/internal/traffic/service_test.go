package traffic

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

func TestAFirstMessageWithNoIDIsNotAFlow(t *testing.T) {
	arrive := func(body string) error {
		orders := &Traffic{stack: new(stack.Stack), ledger: newLedger(0, nil, nil)}
		orders.IDFrom = "json:id"
		orders.alive, orders.abort = context.WithCancelCause(t.Context())
		orders.identify(client.Delivery{Body: []byte(body)})
		orders.ledger.Confirmed, orders.ledger.held = 1, 1
		return orders.AwaitFlowing(t.Context())
	}
	assert.NilError(t, arrive(`{"id": 1}`))
	assert.ErrorContains(t, arrive(`{"order": {"id": 1}}`), "has no id at json:id")
}
