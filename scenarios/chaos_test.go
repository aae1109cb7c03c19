package scenarios

import (
	"flag"
	"fmt"
	"testing"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/fault"
)

var rounds = flag.Int("rounds", 4, "how often TestChaosFailover kills the active broker")

// The main job, which `make chaos-failover` runs for 20 rounds: under load, kill
// whichever node is active and start it again. The seed picks how many messages
// pass before each kill.
func TestChaosFailover(t *testing.T) {
	t.Parallel()
	assert.Assert(t, *rounds > 0, "there must be at least one round")
	stack := up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair,
		harness.Producers(4), harness.InFlight(16), harness.Rate(2000), harness.BodySize(1024), harness.Backlog(500))

	orders.AwaitConfirmed(500)
	for round := 1; round <= *rounds; round++ {
		orders.AwaitConfirmed(50 + stack.Rand().IntN(200))
		master := pair.Active()
		master.Kill()
		orders.AwaitConfirmed(100)
		master.Start()
		fmt.Fprintf(t.Output(), "round %2d of %d: killed %s, %s took over, %d confirmed\n",
			round, *rounds, master, orders.ServedBy(), orders.Confirmed())
	}

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// BenchmarkKillAndRestart kills the active broker and starts it again, under
// traffic that is judged at the end. Each round waits for the clients to recover.
func BenchmarkKillAndRestart(b *testing.B) {
	stack := up(b, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair)
	orders.AwaitConfirmed(50)
	for b.Loop() {
		kill := stack.Inject(fault.Kill(pair.Active().Name()))
		orders.AwaitConfirmed(10)
		kill.Heal()
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Minutes(), "faults/min")
	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// BenchmarkTraffic is how hard recorded traffic can drive a broker, through a published port.
func BenchmarkTraffic(b *testing.B) {
	stack := up(b, "failover")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker-a", "broker-b"), harness.STOMP),
		harness.Rate(harness.Unlimited), harness.Producers(4), harness.InFlight(256), harness.Consumers(4), harness.BodySize(1024), harness.Backlog(8000))
	before := orders.Confirmed()
	for b.Loop() {
		orders.AwaitConfirmed(50_000)
	}
	b.ReportMetric(float64(orders.Confirmed()-before)/b.Elapsed().Seconds(), "confirmed/s")
	orders.Verify(check.NoDuplicates(), check.NoFaults())
}
