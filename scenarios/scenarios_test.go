package scenarios

import (
	"context"
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/brokerimg"
	"github.com/mqchaos/mqchaos/compose/images"
	"github.com/mqchaos/mqchaos/harness"
)

const storeDir = "/opt/apache-activemq/data/kahadb"

// shortLossTimeout is for scenarios that expect missing messages, for which the drain would otherwise wait a minute.
const shortLossTimeout = 3 * time.Second

// On mqbroker a scenario spends much of its time waiting for a timer or for Docker, so more
// of them than cores run at once, unless -parallel says otherwise. A JVM needs its core.
func TestMain(m *testing.M) {
	if os.Getenv("MQCHAOS_BROKER") != activemq.name {
		_ = flag.Set("test.parallel", strconv.Itoa(min(2*runtime.GOMAXPROCS(0), 12))) // Parsing comes later, and wins.
	}
	os.Exit(m.Run())
}

// A broker is what the scenarios need to know of one implementation.
type broker struct {
	name  string
	image func() (string, error)
	// What it logs when it waits as a standby, and when it has begun to serve.
	standbyLog, activeLog string
}

var (
	mqbroker = &broker{"mqbroker", once(brokerimg.Build), "waiting for the lock", "now active"}
	activemq = &broker{"activemq", once(images.ActiveMQ), "slave mode", "Connector stomp started"}
)

func once(build func(context.Context) (string, error)) func() (string, error) {
	return sync.OnceValues(func() (string, error) { return build(context.Background()) })
}

// withImage builds an image, and gives its reference to the Compose file in a variable.
func withImage(t testing.TB, variable string, build func() (string, error)) harness.StackOption {
	t.Helper()
	image, err := build()
	assert.NilError(t, err)
	return harness.Env(variable, image)
}

func brokerUnderTest(t testing.TB) *broker {
	t.Helper()
	switch name := os.Getenv("MQCHAOS_BROKER"); name {
	case "", mqbroker.name:
		return mqbroker
	case activemq.name:
		return activemq
	default:
		t.Fatalf("MQCHAOS_BROKER is %q, but must be %s or %s", name, mqbroker.name, activemq.name)
		return nil
	}
}

// skipOnActiveMQ skips a scenario that ActiveMQ cannot serve.
func skipOnActiveMQ(t *testing.T, reason string) {
	t.Helper()
	if brokerUnderTest(t) == activemq {
		t.Skip("not for ActiveMQ: " + reason)
	}
}

// up starts one of the topologies under compose/ on the broker under test.
func up(t testing.TB, topology string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	return brokerUnderTest(t).up(t, topology, options...)
}

func (b *broker) up(t testing.TB, topology string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	stack := harness.Up(t, "../compose/"+topology+"/compose.yaml", append(options, withImage(t, "BROKER_IMAGE", b.image))...)
	t.Cleanup(stack.AssertNoCrashes) // A standby would hide a crash from the clients.
	return stack
}

// assertNoTakeover checks that master has been activated once since it started, and its standby never.
func assertNoTakeover(t *testing.T, pair harness.Group, master *harness.Node) {
	t.Helper()
	activeLog := brokerUnderTest(t).activeLog
	assert.Equal(t, pair.Active().Name(), master.Name())
	assert.Equal(t, strings.Count(master.Log(), activeLog), 1, "activations of the master")
	assert.Equal(t, strings.Count(pair.Other(master).Log(), activeLog), 0, "activations of the standby")
}

// ordersVia starts the usual traffic: one ordered stream over STOMP, with both
// nodes probed for split-brain.
func ordersVia(stack *harness.Stack, pair harness.Group, options ...harness.TrafficOption) *harness.Traffic {
	return stack.Traffic(harness.Queue("orders"), append(options, harness.Via(pair, harness.STOMP), harness.Exclusive())...)
}
