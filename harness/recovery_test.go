package harness_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

func TestReadinessErrorNamesTheProtocolThatAnswers(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	file := composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}", ports: ["61616", "61699"]}}}`)
	s.assertFails(func() { up(s, file, harness.Serves(harness.STOMP, 61699, "broker"), harness.Patience(10*time.Second)) },
		"broker does answer openwire:// on port 61616")
}

func TestBrokersThatShareOnlySettingsAreACluster(t *testing.T) {
	t.Parallel()
	stack := up(t, composeFile(t, `{services: {a: &a {image: "${BROKER_IMAGE}", ports: ["61613"], volumes: ["settings:/settings"]}, b: *a}, volumes: {settings: {}}}`))
	orders := stack.Traffic(harness.Queue("orders"), harness.Messages(1), harness.Via(stack.Nodes("a"), harness.STOMP),
		harness.ReceiveVia(stack.Nodes("a", "b"), harness.STOMP))
	orders.Verify(check.NoFaults())
	events, err := os.ReadFile(filepath.Join(stack.Dir(), folder.History))
	assert.NilError(t, err)
	assert.Assert(t, cmp.Contains(string(events), " cluster node=a node=b\n"))
}

// The service stores 10 orders at each listing, which is a quarter of the rate. If the producer did not
// pause while it catches up, each wait for flow would multiply the backlog by four.
func TestSlowServiceDoesNotMultiplyTheBacklog(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	var mu sync.Mutex
	var received []string
	storedCount, batchSize := 0, 10
	list := func(context.Context) ([]string, error) {
		mu.Lock()
		defer mu.Unlock()
		storedCount = min(storedCount+batchSize, len(received))
		return slices.Clone(received[:storedCount]), nil
	}
	service, err := client.Dial(t.Context(), harness.STOMP, stack.Addr("broker", 61613), client.Options{Timeout: time.Minute})
	assert.NilError(t, err)
	defer service.Close()
	consume := func(d client.Delivery) {
		mu.Lock()
		defer mu.Unlock()
		received = append(received, string(d.Body))
		_ = service.Ack(d, nil) // A failure shows in the verdict.
	}
	assert.NilError(t, client.Await(func(done func(error)) error { return service.Subscribe(harness.Queue("orders"), 100, consume, done) }))

	orders := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker"), harness.STOMP),
		harness.Body("order-{{id}}"), harness.ReceiveFunc(list), harness.Timeout(time.Minute))
	brief := fault.DurationRange{Min: 10 * time.Millisecond, Max: 10 * time.Millisecond}
	stack.Chaos(harness.Plan{Kinds: []fault.Kind{fault.KindPause}, Count: 4, Interval: 10 * time.Millisecond, FaultDuration: brief}, orders)
	assert.Assert(t, orders.Confirmed() < 2500, "%d messages were sent", orders.Confirmed())

	mu.Lock()
	batchSize = 1 << 20
	mu.Unlock()
	orders.Verify(check.NoDuplicates())
}
