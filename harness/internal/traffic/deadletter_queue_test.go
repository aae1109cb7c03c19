package traffic

import (
	"context"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/client"
)

type deadLetterConn struct {
	client.JMSConn
	defaultQueues []client.Destination
}

func (c deadLetterConn) DeadLetterQueues() []client.Destination { return c.defaultQueues }

func TestResolveDeadLetterQueues(t *testing.T) {
	configured := client.Destination{Kind: client.Queue, Name: "orders.dead"}
	defaults := []client.Destination{{Kind: client.Queue, Name: "DLQ"}, {Kind: client.Queue, Name: "ExpiryQueue"}}
	for name, test := range map[string]struct {
		configured              client.Destination
		defaultQueues, expected []client.Destination
		expectedError           error
	}{
		"configured queue overrides the defaults": {configured, defaults, []client.Destination{configured}, nil},
		"configured queue and no default":         {configured, nil, []client.Destination{configured}, nil},
		"defaults":                                {client.Destination{}, defaults, defaults, nil},
		"neither":                                 {client.Destination{}, nil, nil, errNoDeadLetterQueue},
	} {
		t.Run(name, func(t *testing.T) {
			var stream Traffic
			stream.alive, stream.abort = context.WithCancelCause(t.Context())
			queues, err := stream.resolveDeadLetterQueues(deadLetterConn{defaultQueues: test.defaultQueues}, test.configured)
			assert.DeepEqual(t, queues, test.expected)
			assert.Equal(t, err, test.expectedError)
			assert.Equal(t, context.Cause(stream.alive), test.expectedError)
		})
	}
}
