package harness_test

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

func TestAssertionsAboutProducersCanFail(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	stack := up(t, single(t))
	orders := ordersOn(stack.For(s), stack.Nodes("broker"), harness.Messages(20))

	s.assertFails(func() { orders.AwaitBlocked(time.Hour) }, "never blocked")
	idle := stack.For(s).Traffic(harness.Queue("idle"), harness.Via(stack.Nodes("broker"), harness.STOMP))
	s.assertFails(idle.AwaitResumed, "not found blocked")
}

func TestDeadLettersAreSeenByDefaultAndAreLostUnlessAllowed(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	orders := ordersOn(stack, stack.Nodes("broker"), harness.Messages(10), harness.PoisonEvery(4))

	assert.DeepEqual(t, orders.Judge(check.NoFaults()).IDs(check.Lost), []uint64{4, 8})
	assert.Equal(t, orders.Verify(check.NoFaults(), check.AllowDeadLetters()).Counts.DeadLettered, 2)
}

func TestAnotherStreamsMessageIsMisrouted(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	via := harness.Via(stack.Nodes("broker"), harness.STOMP)
	greedy := stack.Traffic(harness.Topic("news.own"), via, harness.ReceiveFrom(harness.Topic("news.*")), harness.Messages(1))
	stack.Traffic(harness.Topic("news.other"), via, harness.Messages(3)).AwaitConfirmed(3)

	assert.DeepEqual(t, greedy.Judge(check.NoFaults()).IDs(check.Misrouted), []uint64{1, 2, 3})
}
