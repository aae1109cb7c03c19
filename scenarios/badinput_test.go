package scenarios

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

// malformed has, for each protocol, a greeting followed by a frame that cannot be
// read, and a pattern for the words of the answer.
var malformed = map[client.Protocol]struct{ input, cause string }{
	harness.STOMP: {"CONNECT\naccept-version:1.2\n\n\x00SEND\ndestination:/queue/q\ncontent-length:many\n\n\x00", "ERROR\n(?s:.*)content-length"},
	// A frame's size includes its header of 8 bytes, so it cannot be 3.
	harness.AMQP: {"AMQP\x00\x01\x00\x00" + "\x00\x00\x00\x11\x02\x00\x00\x00\x00\x53\x10\xc0\x04\x01\xa1\x01x" + "\x00\x00\x00\x03\x02\x00\x00\x00", "framing-error"},
}

// Each mistake is answered with its cause, while traffic beside it keeps its connection.
func badInputDisturbsNoOne(t *testing.T, stack *harness.Stack, protocol client.Protocol) {
	pair, queue := stack.Nodes("broker-a", "broker-b"), harness.Queue(ownName(t))
	node := pair.Active()
	bystander := stack.Traffic(harness.Queue(queue.Name+".bystander"), harness.Via(pair, protocol), harness.Timeout(longEnough))

	_, err := openSession(t, stack, node, protocol).tryOpen(client.Subscription{From: queue, Selector: "colour = = 'red'"})
	assert.Assert(t, err != nil, "a bad selector was accepted")
	assert.Check(t, cmp.Regexp("(?i)selector|colour = = ", err.Error()))

	answer := converse(t, addrOf(stack, node, protocol), malformed[protocol].input)
	assert.Check(t, cmp.Regexp(malformed[protocol].cause, answer))

	const limit = 1 << 20 // The topology's.
	err = openSession(t, stack, node, protocol).trySend(queue, persistent(strings.Repeat("x", limit+1)))
	assert.Assert(t, err != nil, "an oversized message was accepted")
	if brokerUnderTest(t) == mqbroker { // ActiveMQ's reset may overtake its ERROR frame.
		assert.Check(t, cmp.Contains(err.Error(), "1048576"))
	}

	bystander.AwaitConfirmed(10)
	assert.Equal(t, bystander.Connections(), 1)
	result := bystander.Verify(check.NoFaults(), check.NoDuplicates(), check.InOrder())
	assert.Equal(t, result.Counts.Redelivered, 0, "the consumer lost its connection")
}

// converse writes to a broker, and returns all that it says until it hangs up.
func converse(t *testing.T, addr, input string) string {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	assert.NilError(t, err)
	defer socket.Close()
	assert.NilError(t, socket.SetDeadline(time.Now().Add(longEnough)))
	_, err = io.WriteString(socket, input)
	assert.NilError(t, err)
	answer, err := io.ReadAll(socket)
	assert.NilError(t, err, "after %q", answer)
	return string(answer)
}
