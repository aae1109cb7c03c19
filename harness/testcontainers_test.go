package harness_test

import (
	"testing"

	"github.com/testcontainers/testcontainers-go"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
)

// testcontainers reads its settings once for a process, so a harness that called it
// here would decide for the user's own containers whether Ryuk runs.
func TestStackLeavesTheUsersTestcontainersSettingsAlone(t *testing.T) {
	t.Setenv("TESTCONTAINERS_RYUK_DISABLED", "")
	up(t, single(t))
	t.Setenv("TESTCONTAINERS_RYUK_DISABLED", "false")
	assert.Assert(t, !testcontainers.ReadConfig().Config.RyukDisabled)
}

func TestConfigFromTheEnvironmentReachesTheContainer(t *testing.T) {
	t.Parallel()
	stack := up(t, composeFile(t, `
services:
  broker: {image: "${BROKER_IMAGE}", ports: ["61613"], configs: [{source: settings, target: /opt/apache-activemq/conf/activemq.xml}], secrets: [login]}
configs: {settings: {environment: SETTINGS}}
secrets: {login: {environment: LOGIN}}
`), harness.Env("LOGIN", "pa$word"), harness.Env("SETTINGS",
		`<beans><broker xmlns="http://activemq.apache.org/schema/core" brokerName="from-the-environment" dataDirectory="${activemq.data}"><transportConnectors><transportConnector uri="stomp://0.0.0.0:61613"/></transportConnectors></broker></beans>`))
	stack.Node("broker").AwaitLog("from-the-environment")
}
