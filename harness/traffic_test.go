package harness_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/report"
)

// The checker's rules have tests of their own. These show that what live
// traffic records is enough to set them off.

func ordersOn(stack *harness.Stack, nodes harness.Group, options ...harness.TrafficOption) *harness.Traffic {
	return stack.Traffic(harness.Queue("orders"), append(options, harness.Via(nodes, harness.STOMP))...)
}

func TestCompetingConsumersAndTwoStreamsSurviveAFailover(t *testing.T) {
	t.Parallel()
	var evidence string
	t.Cleanup(func() { // Runs after the stack's own.
		saved, err := report.Load(evidence)
		assert.NilError(t, err)
		assert.Equal(t, saved.Verdict(), check.Pass)
		assert.Equal(t, len(saved.Streams), 2)
	})
	stack := up(t, pairFile)
	evidence = stack.Dir()
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersOn(stack, pair, harness.Producers(3), harness.Consumers(3), harness.InFlight(32), harness.Rate(2000), harness.Backlog(300))
	empty := stack.Traffic(harness.Queue("empty"), harness.Via(pair, harness.STOMP), harness.BodySize(0))

	orders.AwaitConfirmed(1000)
	empty.AwaitConfirmed(10)
	pair.Active().Kill()
	orders.AwaitConfirmed(1000)

	result := orders.Verify(check.NoDuplicates())
	assert.Assert(t, result.Counts.Redelivered > 0, "the consumers held part of the backlog")
	empty.Verify(check.NoDuplicates(), check.InOrder())

	unfinished, err := report.Load(evidence)
	assert.NilError(t, err)
	assert.Equal(t, unfinished.Verdict(), check.Inconclusive, "a run that is killed now must not read as a pass")
}

func TestTwoActiveNodesAreSplitBrain(t *testing.T) {
	t.Parallel()
	stack := up(t, composeFile(t, `{services: {a: &a {image: "${BROKER_IMAGE}", ports: ["61613"]}, b: *a}}`), harness.Patience(20*time.Second))
	orders := ordersOn(stack, stack.Nodes("a", "b"), harness.Exclusive())
	orders.AwaitConfirmed(200)

	result := orders.Judge(check.NoFaults())
	assert.Equal(t, result.Verdict, check.Fail)
	assert.Assert(t, result.Count(check.SplitBrain) > 0)
	// The consumer is on one node, so the marker sent through the other never comes.
	assert.Assert(t, cmp.Regexp("drain was incomplete.*marker", result.Inconclusive[0]))
}

func TestAWipedStoreIsLoss(t *testing.T) {
	t.Parallel()
	stack := up(t, composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}", ports: ["61613"], tmpfs: ["/opt/apache-activemq/data:uid=65532"]}}}`))
	orders := ordersOn(stack, stack.Nodes("broker"), harness.Messages(10), harness.Backlog(3), harness.LossTimeout(3*time.Second))
	orders.AwaitBacklog()
	stack.Node("broker").Kill()

	result := orders.Judge(check.AtLeastOnce())
	assert.DeepEqual(t, result.IDs(check.Lost), []uint64{8, 9, 10})
}

func TestAFreezeIsAnOutageUnlessEveryNodeIsDown(t *testing.T) {
	t.Parallel()
	stack := up(t, pairFile)
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	both := ordersOn(stack, pair)
	pinned := stack.Traffic(harness.Queue("pinned"), harness.Via(stack.Nodes(master.Name()), harness.STOMP))
	both.AwaitConfirmed(50)
	master.Pause() // Replacing it takes 2 s.
	both.AwaitConfirmed(50)
	master.Kill()
	pair.Other(master).Kill()
	restart := time.Now()
	master.Start()
	pinned.AwaitConfirmed(1)
	startUp := time.Since(restart)

	assert.Assert(t, both.Judge(check.MaxOutage(time.Second)).Count(check.Outage) > 0)
	pinned.Verify(check.MaxOutage(startUp + 1500*time.Millisecond))
}

func TestAStrangersMessageIsAPhantom(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	orders := ordersOn(stack, stack.Nodes("broker"))
	stranger, err := client.Dial(t.Context(), client.STOMP, stack.Addr("broker", 61613), client.Options{Timeout: time.Minute})
	assert.NilError(t, err)
	defer stranger.Close()
	confirmed := make(chan error, 1)
	assert.NilError(t, stranger.Send(harness.Queue("orders"), client.Message{Persistent: true}, func(err error) { confirmed <- err }))
	assert.NilError(t, <-confirmed)

	assert.Equal(t, orders.Judge(check.NoFaults()).Count(check.Phantom), 1)
}

func TestVerifyFailsARunThatProvesNothing(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	stack := up(s, single(t))
	orders := ordersOn(stack, stack.Nodes("broker"))
	orders.AwaitConfirmed(10)

	s.assertFails(func() { orders.Verify(check.AtLeastOnce()) }, "inconclusive: no fault struck", "seed", stack.Dir())
}
