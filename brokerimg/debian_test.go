package brokerimg_test

import (
	"os/exec"
	"testing"

	"gotest.tools/v3/assert"
	is "gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/brokerimg"
)

// The file has no dataDirectory, and takes its broker name from a -D argument.
const healthCheckScript = `
echo '<broker brokerName="${name}"><transportConnectors><transportConnector uri="tcp://0.0.0.0:61616"/>
  </transportConnectors></broker>' > /tmp/activemq.xml
activemq console -Dname=orders xbean:/tmp/activemq.xml &
until nc -z 127.0.0.1 61616; do kill -0 $!; sleep 0.05; done
until curl -fs -o /dev/null http://127.0.0.1:8161/readyz; do kill -0 $!; sleep 0.05; done
echo "role: $(activemq status)"
curl -s -o /dev/null -w 'anonymous: %{http_code}\n' http://127.0.0.1:8161/admin/
curl -fsS -u operator:secret http://127.0.0.1:8161/api/jolokia/read/org.apache.activemq:type=Broker,brokerName=orders,service=Health/CurrentStatus
ls -d "$ACTIVEMQ_HOME"/data/activemq-data/orders/KahaDB "$ACTIVEMQ_HOME"/conf/credentials.properties
activemq purge || echo "purge: $?"
`

func TestDebianImageRunsOfficialCommandsAndHealthChecks(t *testing.T) {
	image, err := brokerimg.BuildDebian(t.Context())
	assert.NilError(t, err)
	output, err := exec.CommandContext(t.Context(), "docker", "run", "--rm", "--network=none",
		"--env=ACTIVEMQ_WEB_USER=operator", "--env=ACTIVEMQ_WEB_PASSWORD=secret",
		image, "timeout", "120", "bash", "-ec", healthCheckScript).CombinedOutput()
	assert.NilError(t, err, "%s", output)
	for _, expected := range []string{"role: active", "anonymous: 401", `"value":"Good"`, "purge: 2"} {
		assert.Check(t, is.Contains(string(output), expected))
	}
}
