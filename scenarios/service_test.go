package scenarios

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/report"
)

// A team's own service moves orders from a queue into Redis, and is killed under
// load. No broker is at fault either way.
func TestOrderService(t *testing.T) {
	t.Parallel()
	t.Run("acknowledging before it writes loses orders", func(t *testing.T) {
		t.Parallel()
		result := killOrderService(t, "first")
		assert.Equal(t, result.Verdict(), check.Fail)
		assert.Assert(t, result.Streams[0].Count(check.Lost) > 0)
	})
	t.Run("acknowledging after it writes loses none", func(t *testing.T) {
		t.Parallel()
		assert.Equal(t, killOrderService(t, "last").Verdict(), check.Pass)
	})
}

func killOrderService(t *testing.T, acknowledge string) report.Run {
	t.Helper()
	plan := newOrdersPlan(t, brokerUnderTest(t), "ACKNOWLEDGE="+acknowledge)
	plan.Duration, plan.FaultInterval = 6*time.Second, time.Second
	if acknowledge == "first" {
		plan.LossTimeout = shortLossTimeout
	}
	result, err := drill.Run(t.Context(), plan, drill.Options{})
	assert.NilError(t, err)
	t.Log(result.Text())
	return result
}
