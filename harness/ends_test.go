package harness_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

func TestMessagesOnAnotherNodeAreStuck(t *testing.T) {
	t.Parallel()
	const broker = `{image: "${BROKER_IMAGE}", ports: ["61613"], volumes: [/opt/apache-activemq/data]}`
	stack := up(t, composeFile(t, "{services: {here: "+broker+", there: "+broker+"}}"), harness.Patience(10*time.Second))
	orders := stack.Traffic(harness.Queue("orders"), harness.Messages(3),
		harness.Via(stack.Nodes("here"), harness.STOMP), harness.ReceiveVia(stack.Nodes("there"), harness.STOMP))

	result := orders.Judge(check.NoFaults())
	assert.Equal(t, result.Verdict, check.Fail)
	assert.DeepEqual(t, result.IDs(check.Stuck), []uint64{1, 2, 3})
}
