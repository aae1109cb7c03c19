package harness_test

import (
	"fmt"
	"os"
	"regexp"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// An example is handed no test, so TestExamples lends each one this.
var t *testing.T

func TestExamples(all *testing.T) {
	examples := map[string]func(){
		"Up": ExampleUp, "Stack_Addr": ExampleStack_Addr, "Stack_Inject": ExampleStack_Inject, "Stack_Chaos": ExampleStack_Chaos,
		"Subscriber": ExampleSubscriber, "IDFrom": ExampleIDFrom,
		"Traffic_Judge": ExampleTraffic_Judge, "Traffic_AwaitBlocked": ExampleTraffic_AwaitBlocked,
	}
	source, err := os.ReadFile("example_test.go")
	assert.NilError(all, err)
	image, err := buildImage()
	assert.NilError(all, err)
	all.Setenv("BROKER_IMAGE", image)
	all.Chdir("../docs/example")
	for _, match := range regexp.MustCompile(`(?m)^func Example(\w+)`).FindAllStringSubmatch(string(source), -1) {
		all.Run(match[1], func(one *testing.T) {
			assert.Assert(one, examples[match[1]] != nil, "list it in TestExamples")
			t = one
			examples[match[1]]()
		})
	}
}

// A master and its standby. The master is killed under traffic, and nothing may be lost.
func ExampleUp() {
	stack := harness.Up(t, "compose.yaml")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP), harness.Exclusive())

	orders.AwaitConfirmed(100)
	pair.Active().Kill()
	orders.AwaitConfirmed(100)

	orders.Verify(check.NoDuplicates(), check.InOrder(), check.MaxOutage(30*time.Second))
}

// A client of your own keeps its address across a restart.
func ExampleStack_Addr() {
	stack := harness.Up(t, "compose.yaml", harness.Services("broker-a"))
	addr := stack.Addr("broker-a", 61613)

	broker := stack.Nodes("broker-a")
	broker.Kill()
	broker.Start()
	broker.Active()

	conn, err := client.Dial(t.Context(), client.STOMP, addr, client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
}

func ExampleStack_Inject() {
	stack := harness.Up(t, "compose.yaml", harness.Faults(fault.KindPartition, fault.KindPowerLoss))
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP))
	orders.AwaitConfirmed(100)

	cut := stack.Inject(fault.Partition(pair.Active().Name()).From(fault.Clients).WithResets())
	t.Log("a send failed:", orders.AwaitUnknown(1))
	cut.Heal()
	orders.AwaitConfirmed(100)

	stack.Inject(fault.PowerLoss("broker-a"))
	orders.Verify(check.AtLeastOnce()) // Heals what is left.
}

func ExampleStack_Chaos() {
	stack := harness.Up(t, "compose.yaml", harness.Faults(fault.KindKill, fault.KindPause, fault.KindLatency))
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker-a", "broker-b"), harness.STOMP))
	orders.AwaitConfirmed(100)
	stack.Chaos(harness.Plan{Count: 3, Interval: time.Second}, orders)
	orders.Verify(check.AtLeastOnce())
}

// Each subscriber of a topic has an account of its own.
func ExampleSubscriber() {
	stack := harness.Up(t, "compose.yaml")
	pair := stack.Nodes("broker-a", "broker-b")
	prices := stack.Traffic(harness.Topic("prices"), harness.Via(pair, harness.AMQP),
		harness.Keys("gold", "tin"),
		harness.Subscriber("archive"), harness.Subscriber("jeweller", "gold"), harness.LiveSubscriber("ticker"))

	prices.AwaitConfirmed(100)
	pair.Active().Kill()
	prices.AwaitConfirmed(100)

	for _, s := range prices.Verify(check.NoDuplicates()).Subscriptions {
		fmt.Fprintln(t.Output(), s.Name, "was owed", s.Owed)
	}
}

// The messages are orders that a service of yours would accept. Add [harness.ReceiveFrom]
// to look for them on the queue to which it sends them on.
func ExampleIDFrom() {
	stack := harness.Up(t, "compose.yaml")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP),
		harness.Body(`{"order": {"id": {{id}}, "item": "tea"}}`), harness.Header("request", "{{uuid}}"),
		harness.IDFrom("json:order.id"))

	orders.AwaitConfirmed(100)
	pair.Active().Kill()

	orders.Verify(check.AtLeastOnce())
}

// A control that must be caught: non-persistent messages die with their broker.
func ExampleTraffic_Judge() {
	stack := harness.Up(t, "compose.yaml")
	pair := stack.Nodes("broker-a", "broker-b")
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(pair, harness.STOMP),
		harness.NonPersistent(), harness.Messages(30), harness.Backlog(6))
	orders.AwaitBacklog()
	pair.Active().Kill()

	if lost := orders.Judge(check.AsIfDurable()).IDs(check.Lost); len(lost) != 6 {
		t.Errorf("the ids %v were lost, and not the backlog of 6", lost)
	}
}

// The queue foo has room for two of these messages.
func ExampleTraffic_AwaitBlocked() {
	stack := harness.Up(t, "../../compose/flow-control/compose.yaml", harness.Services("broker-a", "broker-b"))
	pair := stack.Nodes("broker-a", "broker-b")
	sends := stack.Traffic(harness.Queue("foo"), harness.Via(pair, harness.STOMP),
		harness.BodySize(60<<10), harness.HoldConsumers(), harness.SendTimeout(harness.Forever))
	sends.AwaitBlocked(time.Second)
	sends.Release()
	sends.AwaitResumed()
	if n := sends.Connections(); n != 1 {
		t.Errorf("the blocked producer made %d connections", n)
	}
	sends.Verify(check.NoFaults())
}
