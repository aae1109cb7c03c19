package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness/drill"
)

// The plans that the tests of package drill start from.

var (
	ordersImage       = once(images.Orders)
	faultyBrokerImage = once(images.FaultyBroker)
)

// newPlan returns a plan for a topology under compose/, with default promises and faults.
func newPlan(t *testing.T, topology, sendURL string, env ...string) drill.Plan {
	t.Helper()
	return drill.Plan{Files: []string{"../compose/" + topology + "/compose.yaml"}, Send: parseURL(t, sendURL), Env: env}
}

func parseURL(t *testing.T, text string) drill.URL {
	t.Helper()
	url, err := drill.ParseURL(text)
	assert.NilError(t, err)
	return url
}

// buildImageVariable builds an image, and returns its reference as NAME=value.
func buildImageVariable(t *testing.T, name string, build func() (string, error)) string {
	t.Helper()
	image, err := build()
	assert.NilError(t, err)
	return name + "=" + image
}

func newPairPlan(t *testing.T, b *broker, env ...string) drill.Plan {
	t.Helper()
	plan := newPlan(t, "failover", "stomp://broker-a,broker-b/queue/orders", append(env, buildImageVariable(t, "BROKER_IMAGE", b.image))...)
	plan.Exclusive = aPair
	return plan
}

func newRabbitMQPlan(t *testing.T, topology, sendURL string) drill.Plan {
	t.Helper()
	return newPlan(t, topology, sendURL, buildImageVariable(t, "RABBITMQ_IMAGE", rabbitImage))
}

// newOrdersPlan returns a plan that targets the order service, and reads the ids from its Redis hash.
func newOrdersPlan(t *testing.T, b *broker, env ...string) drill.Plan {
	t.Helper()
	plan := newPlan(t, "orders", "stomp://broker/queue/orders", append(env, buildImageVariable(t, "BROKER_IMAGE", b.image),
		buildImageVariable(t, "ORDERS_IMAGE", ordersImage), buildImageVariable(t, "REDIS_IMAGE", redisImage))...)
	plan.Body, plan.Targets = `{"id": {{id}}, "item": "tea"}`, []string{"orders"}
	plan.ReceiveExec = drill.Command{Service: "redis", Args: []string{"redis-cli", "hkeys", "orders"}}
	return plan
}

// writeOverlay writes a Compose file that gives each service the same settings, which are a YAML flow mapping.
func writeOverlay(t *testing.T, services []string, settings string) (path string) {
	t.Helper()
	overlay := "services:\n"
	for _, service := range services {
		overlay += fmt.Sprintf("  %s: %s\n", service, settings)
	}
	path = filepath.Join(t.TempDir(), "overlay.yaml")
	assert.NilError(t, os.WriteFile(path, []byte(overlay), 0o600))
	return path
}
