package harness_test

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
)

// The check of root fails the server if it runs during start-up, as rabbitmq-diagnostics can.
// Docker would not run that of unprivileged within the test's lifetime.
const healthChecks = `services:
  root:
    image: ${IMAGE}
    user: root
    entrypoint: [sh, -c, "sleep 2; test ! -e /cookie && touch /ready && exec sleep infinity"]
    healthcheck: {test: "test -e /cookie || touch /cookie; test -e /ready", interval: 5s}
  unprivileged:
    image: ${IMAGE}
    entrypoint: [sleep, infinity]
    healthcheck: {test: "touch /data/checked", interval: 1h}
`

func TestHealthCheckAsRootWaitsForDocker(t *testing.T) {
	t.Parallel()
	image, err := images.Redis(t.Context()) // For its Debian base and its user.
	assert.NilError(t, err)
	stack := harness.Up(t, composeFile(t, healthChecks), harness.Env("IMAGE", image))

	modifiedAt := func(node, file string) string { return stack.Node(node).Exec("stat", "-c", "%.9Y", file) }
	firstRootCheck := modifiedAt("root", "/cookie")
	assert.Assert(t, modifiedAt("root", "/ready") < firstRootCheck)
	assert.Assert(t, modifiedAt("unprivileged", "/data/checked") < firstRootCheck, "a check that is not root's runs at once")
}
