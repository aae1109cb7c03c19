package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// The link between two brokers is cut in each way in turn, while the producer
// goes on. It is given up as broken, comes back by itself, and every message crosses.
func TestLinkPartition(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "by default it trusts a silent link for 30 s")
	stack := up(t, "network", harness.Faults(fault.KindPartition))
	east := stack.Node("east")
	orders := ordersAcross(stack, stack.Nodes("east"), stack.Nodes("west"))
	// awaitLinks waits on how often east has logged a link up and down, and returns the latter.
	awaitLinks := func(complaint string, holds func(ups, downs int) bool) (downs int) {
		t.Helper()
		poll.WaitOn(t, func(poll.LogT) poll.Result {
			log := east.Log()
			if downs = strings.Count(log, "link down"); !holds(strings.Count(log, "link up"), downs) {
				return poll.Continue("%s", complaint)
			}
			return poll.Success()
		}, poll.WithTimeout(time.Minute), poll.WithDelay(200*time.Millisecond))
		return downs
	}
	orders.AwaitConsumed(100)

	for _, cut := range []fault.Fault{
		fault.Partition("east").From("west"),
		fault.Partition("east").To("west").OneWay(), // The messages vanish.
		fault.Partition("west").To("east").OneWay(), // The answers do.
		fault.Partition("east").From("west").WithResets(),
	} {
		// Messages that crossed earlier may still be arriving, so only the log shows that there is a link to cut.
		before := awaitLinks("east is not linked both ways", func(ups, downs int) bool { return ups-downs >= 2 })
		partition := stack.Inject(cut)
		awaitLinks("east still trusts its link, in spite of the "+cut.String(), func(_, downs int) bool { return downs > before })
		orders.AwaitConfirmed(100)
		partition.Heal()
		orders.AwaitConsumed(200)
	}

	orders.Verify(linkPromise(t))
}

// The link is slow and loses packets, and the broker at its far end is killed meanwhile.
func TestBadLink(t *testing.T) {
	t.Parallel()
	stack := up(t, "network", harness.Faults(fault.KindLatency, fault.KindLoss))
	orders := ordersAcross(stack, stack.Nodes("east"), stack.Nodes("west"))
	orders.AwaitConsumed(100)

	stack.Inject(fault.Latency(50*time.Millisecond, 20*time.Millisecond, "east").To("west"))
	stack.Inject(fault.Loss(5, "east").To("west"))
	orders.AwaitConsumed(200)
	stack.Inject(fault.Kill("west")).Heal()
	orders.AwaitConsumed(200)

	orders.Verify(linkPromise(t))
}

// A standby has no port open, so all that it sends to clients is resets. Cutting
// it off still counts as a fault that took effect, and disturbs nobody.
func TestStandbyCutOffWithResets(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "this tests the fault, not the broker")
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	standby := pair.Other(master).Name()
	orders := ordersVia(stack, pair)
	orders.AwaitConsumed(1)

	cut := stack.Inject(fault.Partition(standby).To(fault.Clients).OneWay().WithResets())
	orders.AwaitConfirmed(100)
	cut.Heal()

	result := orders.Verify(check.NoDuplicates(), check.InOrder())
	assert.Equal(t, len(result.Faults), 1)
	assert.Assert(t, result.Faults[0].TookEffect && slices.Contains(result.Faults[0].Nodes, standby), "%+v", result.Faults[0])
	assertNoTakeover(t, pair, master)
	assert.Equal(t, orders.Connections(), 1, "the producer reconnected")
	assert.Equal(t, result.Counts.Retries, 0)
	assert.Equal(t, result.Counts.Redelivered, 0, "the consumer reconnected")
}
