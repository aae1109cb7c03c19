package harness_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// The store begins with an old order 2, which must not stand in for a message.
// The service drops 4, stores 5 twice, and loses 3 after it has been listed.
func TestAStoreIsJudgedByItsLastListing(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	var mu sync.Mutex
	stored := []string{"order-2"}
	list := func(context.Context) ([]string, error) {
		mu.Lock()
		defer mu.Unlock()
		listing := slices.Clone(stored)
		stored = slices.DeleteFunc(stored, func(id string) bool { return id == "order-3" })
		return listing, nil
	}
	service, err := client.Dial(t.Context(), harness.STOMP, stack.Addr("broker", 61613), client.Options{Timeout: time.Minute})
	assert.NilError(t, err)
	defer service.Close()
	consume := func(d client.Delivery) {
		mu.Lock()
		defer mu.Unlock()
		switch id := string(d.Body); id {
		case "order-4":
		case "order-5":
			stored = append(stored, id, id)
		default:
			stored = append(stored, id)
		}
		_ = service.Ack(d, func(error) {}) // A failure shows in the verdict.
	}
	assert.NilError(t, client.Await(func(done func(error)) error { return service.Subscribe(harness.Queue("orders"), 100, consume, done) }))

	result := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker"), harness.STOMP), harness.Messages(5),
		harness.Body("order-{{id}}"), harness.ReceiveFunc(list), harness.Quiet(100*time.Millisecond), harness.LossTimeout(time.Second), harness.Timeout(time.Minute),
	).Judge(check.NoFaults())
	assert.DeepEqual(t, result.IDs(check.Lost), []uint64{3, 4})
	assert.DeepEqual(t, result.IDs(check.Duplicate), []uint64{5})
	assert.Equal(t, result.Counts.Delivered, 4)
}
