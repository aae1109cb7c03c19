package scenarios

import (
	"strings"
	"testing"

	goamqp "github.com/Azure/go-amqp"
	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/client"
)

// autoPort is the tcp:// connector, on which mqbroker also serves AMQP.
const autoPort = 61616

var protonImage = once(images.Proton)

// upWithAMQP starts a topology whose brokers serve AMQP on autoPort.
func upWithAMQP(t *testing.T, topology string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	if hasAMQP(t) {
		options = append(options, harness.Port(harness.AMQP, autoPort))
	}
	return up(t, topology, options...)
}

// withProton adds the service "proton", if the broker can talk to it.
func withProton(t *testing.T) []harness.StackOption {
	t.Helper()
	if !hasAMQP(t) {
		return nil
	}
	return []harness.StackOption{harness.Overlay("../compose/proton.yaml"), withImage(t, "PROTON_IMAGE", protonImage)}
}

// runProton runs one of the image's scripts to its end, and returns the lines that it printed.
func runProton(stack *harness.Stack, script string, args ...string) []string {
	output := stack.Node("proton").Exec(append([]string{"/usr/bin/python3", script}, args...)...)
	return strings.Split(strings.TrimSpace(output), "\n")
}

func hasAMQP(t *testing.T) bool { return brokerUnderTest(t) == mqbroker }

func needsAMQP(t *testing.T) {
	t.Helper()
	skipOnActiveMQ(t, "Debian's build has no AMQP")
}

// servedProtocols returns those of STOMP and AMQP that the broker under test has.
func servedProtocols(t *testing.T) []client.Protocol {
	if !hasAMQP(t) {
		return []client.Protocol{harness.STOMP}
	}
	return []client.Protocol{harness.STOMP, harness.AMQP}
}

// openGoAMQP is for what the harness's client does not offer.
func openGoAMQP(t *testing.T, stack *harness.Stack, node *harness.Node) *goamqp.Session {
	t.Helper()
	conn, err := goamqp.Dial(t.Context(), "amqp://"+addrOf(stack, node, harness.AMQP), &goamqp.ConnOptions{SASLType: goamqp.SASLTypeAnonymous()})
	assert.NilError(t, err)
	t.Cleanup(func() { conn.Close() })
	s, err := conn.NewSession(t.Context(), nil)
	assert.NilError(t, err)
	return s
}
