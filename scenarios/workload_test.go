package scenarios

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// A topology is a folder of compose/, and how mixed traffic and faults use it.
type topology struct {
	name string
	up   func(*testing.T, string, ...harness.StackOption) *harness.Stack
	// The producers use from, and the consumers to. With no to, they use RabbitMQ.
	from, to []string
	// These are a plan's Targets and Companions.
	brokers, companions []string
	delay               time.Duration // If set, every message is scheduled.
	promises            []check.Promise
	environment         []string // NAME=VALUE, for each broker.
}

var (
	aPair, eastOnly, westOnly = []string{"broker-a", "broker-b"}, []string{"east"}, []string{"west"}
	exactlyOnce               = []check.Promise{check.NoDuplicates()}

	networkOfPairs = topology{
		name: "network-of-pairs", up: upPlain, from: []string{"east-a", "east-b"}, to: []string{"west-a", "west-b"},
		brokers: []string{"east-a", "east-b", "west-a", "west-b"}, promises: exactlyOnce,
	}
)

var topologies = []topology{
	{name: "failover", up: upPlain, from: aPair, to: aPair, brokers: aPair, promises: []check.Promise{check.NoDuplicates(), check.InOrder()}},
	{name: "network", up: upPlain, from: eastOnly, to: westOnly, brokers: []string{"east", "west"}, promises: exactlyOnce},
	{name: "chain", up: upPlain, from: eastOnly, to: westOnly, brokers: []string{"east", "middle", "west"}, promises: exactlyOnce},
	networkOfPairs,
	{name: "scheduler", up: upPlain, from: aPair, to: aPair, brokers: aPair, delay: reminderDelay, promises: exactlyOnce},
	{
		name: "scheduler-redis", up: upWithRedis, from: aPair, to: aPair, brokers: aPair, companions: []string{"redis"},
		delay: reminderDelay, promises: exactlyOnce,
	},
	{
		name: "bridge", up: upBareBridge, from: aPair, brokers: aPair, companions: []string{"bridge", "rabbitmq"},
		promises: []check.Promise{check.AtLeastOnce(), check.InOrder()},
	},
}

func upPlain(t *testing.T, topology string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	return up(t, topology, options...)
}

func upBareBridge(t *testing.T, _ string, options ...harness.StackOption) *harness.Stack {
	t.Helper()
	return upBridge(t, append(options, harness.Env("BRIDGE_CONFIG", "mixed.xml"), harness.Services("broker-a", "broker-b", "bridge", "rabbitmq"))...)
}

// overlay gives the brokers their environment, and no health check, which spares Docker several processes
// for each fault. A handshake shows that a broker serves, and a fault may strike a standby that is still starting.
func (top topology) overlay(t *testing.T) harness.StackOption {
	t.Helper()
	settings := fmt.Sprintf("{ healthcheck: { disable: true }, environment: [%s] }", strings.Join(top.environment, ", "))
	return harness.Overlay(writeOverlay(t, top.brokers, settings))
}

// A workload is a running topology under every kind of traffic at once.
type workload struct {
	topology
	t       *testing.T
	stack   *harness.Stack
	streams []*harness.Traffic
	row     *summaryRow
}

// start sends to a queue in each protocol, to another in transactions, and to a topic
// with durable subscribers. The seed picks the protocols, so that they meet in every pairing.
func (top topology) start(t *testing.T, row *summaryRow, faults ...fault.Kind) *workload {
	t.Helper()
	stack := top.up(t, top.name, harness.Faults(faults...), harness.Port(harness.AMQP, autoPort), top.overlay(t))
	// The subtests share a seed, and would otherwise all draw the same protocols and faults.
	*stack.Rand() = *rand.New(rand.NewPCG(stack.Rand().Uint64(), uint64(crc32.ChecksumIEEE([]byte(row.name)))))
	w := &workload{topology: top, t: t, stack: stack, row: row}
	all := []client.Protocol{harness.STOMP, harness.OpenWire, harness.AMQP}
	transactional := all[:2] // go-amqp has no transactions.
	oneOf := func(protocols []client.Protocol) client.Protocol { return protocols[stack.Rand().IntN(len(protocols))] }
	turn := stack.Rand().IntN(len(all))
	inTurn := func(n int) client.Protocol { return all[(turn+n)%len(all)] }

	var probed, subscribers []harness.TrafficOption
	if len(top.from) > 1 {
		probed = append(probed, harness.Exclusive())
	}
	if top.to != nil {
		subscribers = append(subscribers, harness.Keys("gold", "tin"), harness.Subscriber("archive"), harness.Subscriber("jeweller", "gold"))
	}
	w.add(harness.Queue("orders"), inTurn(0), oneOf(all), append(probed, harness.Rate(200), harness.Backlog(200))...)
	w.add(harness.Queue("invoices"), inTurn(1), oneOf(all))
	w.add(harness.Queue("scans"), inTurn(2), oneOf(all), harness.BodySize(16<<10)) // Fills a segment in 20 s.
	w.add(harness.Queue("payments"), oneOf(transactional), oneOf(transactional), harness.Transactions(5), harness.RollBackEvery(4))
	w.add(harness.Topic("prices"), oneOf(all), oneOf(all), subscribers...)
	for _, stream := range w.streams {
		stream.AwaitConsumed(1)
	}
	return w
}

func (w *workload) add(to client.Destination, send, receive client.Protocol, own ...harness.TrafficOption) {
	w.t.Helper()
	usual := []harness.TrafficOption{
		harness.Via(w.stack.Nodes(w.from...), send), harness.Delay(w.delay),
		harness.Rate(25), harness.InFlight(8), harness.Quiet(time.Second),
	}
	var consumers []harness.TrafficOption
	if w.to == nil {
		consumers, receive = fromRabbitMQ(w.stack, to), client.AMQP091{}
	} else {
		consumers = append(consumers, harness.ReceiveVia(w.stack.Nodes(w.to...), receive))
	}
	w.t.Logf("%s: sent in %s, received in %s", to, send.Name(), receive.Name())
	w.streams = append(w.streams, w.stack.Traffic(to, slices.Concat(usual, consumers, own)...))
}

// strike makes the faults of a plan that says how many, or for how long.
func (w *workload) strike(plan harness.Plan) {
	w.t.Helper()
	// At this interval some pauses and stalls outlast the lease, and some do not.
	plan.Interval, plan.Targets, plan.Companions = 4*time.Second, w.brokers, w.companions
	w.row.faults = append(w.row.faults, w.stack.Chaos(plan, w.streams...)...)
}

// judge goes on past a stream that fails, so that the summary counts all that was lost.
func (w *workload) judge() {
	w.t.Helper()
	for _, stream := range w.streams {
		result := stream.Judge(w.promises...)
		if result.Verdict != check.Pass {
			w.t.Errorf("the verdict on %s is %s", result.Stream, result.Verdict)
		}
		w.row.results = append(w.row.results, result)
	}
}
