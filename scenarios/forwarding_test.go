package scenarios

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// linkPromise is what a network promises: mqbroker's links deliver exactly once,
// and ActiveMQ's at least once.
func linkPromise(t *testing.T) check.Promise {
	if brokerUnderTest(t) == activemq {
		return check.AtLeastOnce()
	}
	return check.NoDuplicates()
}

// ordersAcross starts traffic that is sent to one group and received from another.
func ordersAcross(stack *harness.Stack, from, to harness.Group, options ...harness.TrafficOption) *harness.Traffic {
	return stack.Traffic(harness.Queue("orders"), append(options,
		harness.Via(from, harness.STOMP), harness.ReceiveVia(to, harness.STOMP),
		harness.InFlight(8), harness.Rate(500), harness.Quiet(time.Second))...)
}

// The producer is on east and the consumer on west. Each broker is killed and
// restarted at random, above all west, while the producer goes on.
func TestForwarding(t *testing.T) {
	t.Parallel()
	stack := up(t, "network")
	east, west := stack.Node("east"), stack.Node("west")
	orders := ordersAcross(stack, stack.Nodes("east"), stack.Nodes("west"))

	victims := []*harness.Node{west, west, west, east}
	stack.Rand().Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for _, victim := range victims {
		orders.AwaitConsumed(50 + stack.Rand().IntN(200))
		victim.Kill()
		if victim == west {
			orders.AwaitConfirmed(100)
		}
		victim.Start()
	}
	orders.AwaitConsumed(50)

	orders.Verify(linkPromise(t))
}

// Messages cross a broker that has no client of its own, and that is killed.
func TestChain(t *testing.T) {
	t.Parallel()
	stack := up(t, "chain")
	orders := ordersAcross(stack, stack.Nodes("east"), stack.Nodes("west"))

	for _, name := range []string{"middle", "west", "middle"} {
		orders.AwaitConsumed(100)
		stack.Node(name).Kill()
		orders.AwaitConfirmed(100)
		stack.Node(name).Start()
	}
	orders.AwaitConsumed(100)

	orders.Verify(linkPromise(t))
}

// Each of two linked pairs fails over and back, while messages flow from one to the other.
func TestNetworkOfPairs(t *testing.T) {
	t.Parallel()
	stack := up(t, "network-of-pairs")
	east, west := stack.Nodes("east-a", "east-b"), stack.Nodes("west-a", "west-b")
	first := east.Active()
	orders := ordersAcross(stack, east, west, harness.Exclusive())

	for _, pair := range []harness.Group{west, east, west, east} {
		orders.AwaitConsumed(100)
		master := pair.Active()
		master.Kill()
		orders.AwaitConfirmed(100)
		assert.Equal(t, pair.Active().Name(), pair.Other(master).Name())
		master.Start()
	}
	orders.AwaitConsumed(100)

	assert.Equal(t, orders.ServedBy(), first.Name())
	orders.Verify(linkPromise(t))
}

// The consumer's broker dies holding forwarded messages, and the consumer moves to
// the broker that they came from. They have to follow it back.
func TestConsumerMovesBack(t *testing.T) {
	t.Parallel()
	moveConsumerBack(up(t, "network")).Verify(linkPromise(t))
}

// The control: with replay off, which is ActiveMQ's default, the messages are found where they were left.
func TestMessagesLeftBehindAreStuck(t *testing.T) {
	t.Parallel()
	stack := up(t, "network", harness.Env("QUEUE_WITHOUT_REPLAY", "orders"))
	result := moveConsumerBack(stack, harness.LossTimeout(shortLossTimeout)).Judge(linkPromise(t))
	assert.Assert(t, result.Count(check.Stuck) > 0)
	assert.Equal(t, result.Count(check.Lost), 0)
}

func moveConsumerBack(stack *harness.Stack, options ...harness.TrafficOption) *harness.Traffic {
	east, west := stack.Node("east"), stack.Node("west")
	east.Stop() // So that the consumer starts on west.
	orders := ordersAcross(stack, stack.Nodes("east"), stack.Nodes("west", "east"), append(options, harness.Backlog(200))...)
	east.Start()

	orders.AwaitConsumed(100)
	west.Kill()
	orders.AwaitConsumed(300)
	west.Start()
	orders.AwaitConsumed(100)
	return orders
}
