package traffic

import (
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

func TestChecksumCoversTheHeadersThatMustNotChange(t *testing.T) {
	config := Defaults(client.Destination{})
	config.Headers = map[string]string{"tenant": "acme", "correlation-id": "{{id}}", "timestamp": "0"}
	config.Send.Protocol, config.Receive.Protocol = client.STOMP, client.TLS{Protocol: client.STOMP}
	stream := &Traffic{Config: config, checkedHeaders: config.listCheckedHeaders()}
	for name, expectsChange := range map[string]bool{"tenant": true, "correlation-id": true, "timestamp": false, "message-id": false} {
		message, sent := (&producer{Traffic: stream}).message(1)
		message.Properties[name] = "changed"
		delivered, _ := stream.identify(client.Delivery{Message: message})
		assert.Equal(t, delivered.Sum != sent.Sum, expectsChange, name)
	}

	config.Receive.Protocol = client.AMQP
	assert.DeepEqual(t, config.listCheckedHeaders(), []string{"tenant"})
}
