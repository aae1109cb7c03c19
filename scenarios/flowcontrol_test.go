package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
)

const (
	// idleTimeout is the topology's, and the clients use it too.
	idleTimeout  = 1500 * time.Millisecond
	sendTimeout  = 200 * time.Millisecond
	sendAttempts = 3
)

// A production incident. The queue foo has memory for two messages and holds
// two, so a fourth send blocks (the first has expired). The client, set up for
// failover, must not take that for a dead broker and reconnect in a loop.
func TestProducerFlowControl(t *testing.T) {
	t.Parallel()
	stack := upWithAMQP(t, "flow-control", withProton(t)...)
	clients := subtests{t: t, stack: stack}
	defer clients.Wait()

	clients.run("go-amqp", func(t *testing.T, stack *harness.Stack) {
		needsAMQP(t)
		fourthSend{stack, harness.AMQP, harness.Queue("foo")}.run(t)
	})
	clients.run("stomp", func(t *testing.T, stack *harness.Stack) {
		fourthSend{stack, harness.STOMP, harness.Queue("foo.stomp")}.run(t)
	})
	clients.run("proton", func(t *testing.T, stack *harness.Stack) {
		needsAMQP(t)
		protonFourthSend{stack, harness.Queue("foo.proton")}.run(t)
	})
}

// fourthSend plays the incident with the harness's own failover client.
type fourthSend struct {
	stack    *harness.Stack
	protocol client.Protocol
	queue    client.Destination
}

func (f fourthSend) run(t *testing.T) {
	t.Run("times out on its one connection", f.timesOut)
	t.Run("is refused", f.isRefused)
	t.Run("waits for room", f.waitsForRoom)
	t.Run("control: a client that reconnects is caught", f.reconnects)
}

// start fills the queue, and begins to send to it.
func (f fourthSend) start(t *testing.T, brokers []string, options ...harness.TrafficOption) (incident, *harness.Traffic) {
	t.Helper()
	stack := f.stack.For(t)
	group := stack.Nodes(brokers...)
	full := fillQueue(t, stack, group.Active(), f.queue)
	options = append(options, harness.Via(group, f.protocol), harness.Named(ownName(t)), harness.HoldConsumers())
	return full, stack.Traffic(f.queue, options...)
}

var patientPair, strictBroker = []string{"broker-a", "broker-b"}, []string{"strict"}

func (f fourthSend) timesOut(t *testing.T) {
	full, sends := f.start(t, patientPair, harness.SendTimeout(sendTimeout), harness.Timeout(longEnough))

	assert.ErrorIs(t, sends.AwaitUnknown(sendAttempts), client.ErrSendTimeout)
	assert.Equal(t, sends.Confirmed(), 0)
	assertOneConnection(t, full, sends)

	full.makeRoom()
	sends.Verify(check.NoFaults())
}

func (f fourthSend) isRefused(t *testing.T) {
	full, sends := f.start(t, strictBroker, harness.SendTimeout(harness.Forever), harness.Timeout(longEnough))

	reason := sends.AwaitRefused(1).Error()
	assertFloodingText(t, reason, f.queue)
	if f.protocol == harness.AMQP {
		assert.Check(t, cmp.Contains(reason, "amqp:resource-limit-exceeded"))
	}
	assertOneConnection(t, full, sends)

	full.makeRoom()
	sends.AwaitConfirmed(1)
	result := sends.Verify(check.NoFaults()) // A refused message that arrives fails it.
	assert.Assert(t, result.Counts.Refused > 0)
}

func (f fourthSend) waitsForRoom(t *testing.T) {
	full, sends := f.start(t, patientPair, harness.SendTimeout(harness.Forever), harness.Timeout(idleTimeout))

	sends.AwaitBlocked(3 * idleTimeout)
	assert.Equal(t, sends.Confirmed(), 0)
	full.makeRoom()
	sends.AwaitResumed()
	assertOneConnection(t, full, sends)

	result := sends.Verify(check.NoFaults(), check.NoDuplicates(), check.InOrder())
	assert.Equal(t, result.Counts.Retries, 0)
}

// With no send timeout of its own, the client gives up a connection whose send is not answered.
func (f fourthSend) reconnects(t *testing.T) {
	full, sends := f.start(t, patientPair, harness.Timeout(idleTimeout/2))

	assert.ErrorIs(t, sends.AwaitUnknown(2), client.ErrTimeout)
	assert.Assert(t, sends.Connections() > 1, "the harness missed the reconnects")
	if brokerUnderTest(t) == mqbroker {
		assert.Assert(t, full.loginsOf(producerOf(t)) > 1, "the broker missed the reconnects")
	}

	full.makeRoom()
	sends.Verify(check.NoFaults())
}

// producerOf returns what the client ids of the test's producer have in common.
func producerOf(t *testing.T) string { return ownName(t) + "-p1-" }

func assertOneConnection(t *testing.T, full incident, sends *harness.Traffic) {
	t.Helper()
	assert.Equal(t, sends.Connections(), 1)
	if brokerUnderTest(t) == mqbroker { // Debian's ActiveMQ cannot show a STOMP client who connected.
		assert.Equal(t, full.loginsOf(producerOf(t)), 1, "by the broker's count")
	}
}

func assertFloodingText(t *testing.T, reason string, queue client.Destination) {
	t.Helper()
	opening := "Usage Manager Memory Limit reached"
	if brokerUnderTest(t) == activemq {
		opening = "Usage Manager Memory Limit" // The rest varies with the release.
	}
	for _, words := range []string{opening, "Stopping producer", "to prevent flooding queue://" + queue.Name + "."} {
		assert.Check(t, cmp.Contains(reason, words))
	}
}

// protonFourthSend plays the incident with Proton's own reconnecting client.
type protonFourthSend struct {
	stack *harness.Stack
	queue client.Destination
}

func (p protonFourthSend) run(t *testing.T) {
	t.Run("times out on its one connection", func(t *testing.T) {
		full, events := p.send(t, patientPair, "--send-timeout", seconds(sendTimeout), "--attempts", fmt.Sprint(sendAttempts))
		assert.DeepEqual(t, events, []string{"connected", "timed out", "timed out", "timed out"})
		full.makeRoom()
		full.expectEmpty() // Sends that wait are dropped with their connection.
	})
	t.Run("is refused", func(t *testing.T) {
		full, events := p.send(t, strictBroker)
		transcript := strings.Join(events, "; ")
		assert.Check(t, cmp.Regexp("^connected; rejected amqp:resource-limit-exceeded: ", transcript))
		assertFloodingText(t, transcript, p.queue)
		full.makeRoom()
		full.expectEmpty()
	})
	t.Run("waits for room", func(t *testing.T) {
		_, events := p.send(t, patientPair, "--consume-after", seconds(3*idleTimeout))
		assert.DeepEqual(t, events, []string{"connected", "still blocked", "accepted"})
	})
}

// send fills the queue, runs the client, and checks that the broker saw it connect once.
func (p protonFourthSend) send(t *testing.T, brokers []string, args ...string) (incident, []string) {
	t.Helper()
	stack := p.stack.For(t)
	full := fillQueue(t, stack, stack.Nodes(brokers...).Active(), p.queue)
	args = append(args, "--queue", p.queue.Name, "--client-id", ownName(t), "--idle-timeout", seconds(idleTimeout))
	for _, name := range brokers {
		args = append(args, fmt.Sprintf("amqp://%s:%d", name, autoPort))
	}
	events := runProton(stack, "blocked.py", args...)
	assert.Equal(t, full.loginsOf(ownName(t)), 1, "by the broker's count; the client printed %q", events)
	return full, events
}

func seconds(d time.Duration) string { return fmt.Sprint(d.Seconds()) }
