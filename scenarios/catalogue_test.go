package scenarios

import (
	"flag"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
)

var catalogue = flag.Bool("catalogue", false, "run TestCatalogue, which is slow")

// A proof is a fault in software that we did not write, which the harness must catch. The
// same story with the setting or the broker put right must pass.
type proof struct {
	class    check.Class
	promises []check.Promise
	story    func(t *testing.T, putRight bool) *harness.Traffic
}

func TestCatalogue(t *testing.T) {
	if !*catalogue {
		t.Skip("slow: run make catalogue")
	}
	atLeastOnce := []check.Promise{check.AtLeastOnce()}
	for name, p := range map[string]proof{
		"periodic-sync":   {check.Lost, atLeastOnce, powerLossWithPeriodicSync},
		"deleted-lock":    {check.SplitBrain, atLeastOnce, lockFileDeleted},
		"frozen-master":   {check.Outage, []check.Promise{check.AtLeastOnce(), check.MaxOutage(freeze * 2 / 3)}, masterFrozen},
		"consumer-moves":  {check.Stuck, atLeastOnce, consumerMoves},
		"mirrored-queues": {check.Lost, atLeastOnce, rabbitMQPartitioned},
		"volatile-redis":  {check.Lost, atLeastOnce, redisRestarted},
	} {
		t.Run(name+"/caught", func(t *testing.T) {
			result := p.story(t, false).Judge(p.promises...)
			assert.Assert(t, result.Count(p.class) > 0, "no %s was found", p.class)
		})
		t.Run(name+"/twin", func(t *testing.T) { p.story(t, true).Verify(p.promises...) })
	}
}

func choose[T any](putRight bool, right, wrong T) T {
	if putRight {
		return right
	}
	return wrong
}

// chooseLossTimeout leaves the default to the corrected twin, in which no message should be missing.
func chooseLossTimeout(corrected bool) harness.TrafficOption {
	return harness.LossTimeout(choose(corrected, 0, shortLossTimeout))
}

// With a periodic sync, ActiveMQ confirms what is only in the page cache.
func powerLossWithPeriodicSync(t *testing.T, putRight bool) *harness.Traffic {
	stack := activemq.up(t, "failover", harness.Services("broker-a"), harness.Faults(fault.KindPowerLoss),
		harness.Env("SYNC_STRATEGY", choose(putRight, "always", "periodic")))
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker-a"), harness.STOMP), harness.Backlog(500),
		chooseLossTimeout(putRight))
	for range 2 { // One cut could fall just after a sync.
		orders.AwaitConfirmed(300)
		stack.Inject(fault.PowerLoss("broker-a")).Heal()
	}
	orders.AwaitConfirmed(100)
	return orders
}

// ActiveMQ's standby locks the new file, while the master still holds the old one.
func lockFileDeleted(t *testing.T, putRight bool) *harness.Traffic {
	stack := choose(putRight, mqbroker, activemq).up(t, "failover", harness.Patience(30*time.Second))
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	standby := pair.Other(master)
	orders := ordersVia(stack, pair, chooseLossTimeout(putRight))
	orders.AwaitConfirmed(100)
	standby.Stop()
	master.DeleteFile(storeDir + "/lock")
	standby.Start()
	orders.AwaitConfirmed(600)
	return orders
}

const freeze = 12 * time.Second

// A frozen ActiveMQ keeps its lock, so its standby never takes over.
func masterFrozen(t *testing.T, putRight bool) *harness.Traffic {
	stack := choose(putRight, mqbroker, activemq).up(t, "failover")
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	orders := ordersVia(stack, pair)
	orders.AwaitConfirmed(100)
	master.Pause()
	time.Sleep(freeze) // The length of the fault, not a wait for anything.
	master.Resume()
	orders.AwaitConfirmed(100)
	return orders
}

// By default ActiveMQ never forwards a message back to a broker that it has crossed.
func consumerMoves(t *testing.T, putRight bool) *harness.Traffic {
	stack := activemq.up(t, "network", harness.Env("QUEUE_WITHOUT_REPLAY", choose(putRight, "none", "orders")))
	return moveConsumerBack(stack, chooseLossTimeout(putRight))
}

// Cut off, a node goes on confirming into its own copy of a mirrored queue, which
// is thrown away when it is restarted to rejoin the others, as RabbitMQ's manual
// advises. A quorum queue confirms nothing there.
func rabbitMQPartitioned(t *testing.T, putRight bool) *harness.Traffic {
	stack := harness.Up(t, "../compose/rabbitmq-cluster/compose.yaml", withImage(t, "RABBITMQ_IMAGE", rabbitImage), harness.Faults(fault.KindPartition))
	protocol, alone := client.AMQP091{QueueType: choose(putRight, "quorum", "classic")}, stack.Node("rabbit-1")
	orders := stack.Traffic(harness.Queue("orders"), harness.Rate(50), harness.Timeout(30*time.Second), chooseLossTimeout(putRight),
		harness.Via(stack.Nodes("rabbit-1"), protocol), harness.ReceiveVia(stack.Nodes("rabbit-2"), protocol))
	orders.AwaitConfirmed(100)

	cut := stack.Inject(fault.Partition("rabbit-1").From("rabbit-2", "rabbit-3"))
	for _, peer := range []string{"rabbit-2", "rabbit-3"} {
		alone.AwaitLog("node 'rabbit@" + peer + "' down")
	}
	if !putRight {
		orders.AwaitConfirmed(100)
	}
	stack.Node("rabbit-2").AwaitLog("node 'rabbit@rabbit-1' down")
	alone.Stop()
	cut.Heal()
	alone.Start()
	orders.AwaitConsumed(100)
	return orders
}

// With no append-only file, Redis forgets at a crash what it had acknowledged.
func redisRestarted(t *testing.T, putRight bool) *harness.Traffic {
	stack := mqbroker.up(t, "scheduler-diskless", withImage(t, "REDIS_IMAGE", redisImage), harness.Env("APPEND_ONLY", choose(putRight, "yes", "no")))
	both := stack.Nodes("broker", "redis")
	// None falls due before the kill: a message that has fired is on the broker's disk alone.
	jobs := reminders(stack, "reminders", stack.Nodes("broker"), harness.Messages(200), harness.Rate(100), harness.Delay(10*time.Second), harness.Backlog(0),
		chooseLossTimeout(putRight))
	jobs.AwaitConfirmed(100)
	both.Kill()
	both.Start()
	jobs.AwaitConfirmed(100)
	return jobs
}
