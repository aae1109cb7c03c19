package drill

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"
)

func TestALoadedPlanAsksForItsFunctionAgain(t *testing.T) {
	orders, err := ParseURL("stomp://broker/queue/orders")
	assert.NilError(t, err)
	dir := t.TempDir()
	assert.NilError(t, Plan{Send: orders, ReceiveFunc: func(context.Context) ([]string, error) { return nil, nil }}.save(dir))
	plan, err := Load(dir)
	assert.NilError(t, err)
	_, err = plan.ReceiveFunc(t.Context())
	assert.ErrorContains(t, err, "set Plan.ReceiveFunc again")
}
