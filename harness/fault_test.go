package harness_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
	"github.com/mqchaos/mqchaos/harness/internal/stack"
)

// A caller is a client of the node called "broker", apart from any traffic.
type caller struct {
	t    *testing.T
	addr string
}

func callerOf(t *testing.T, stack *harness.Stack) caller {
	return caller{t, stack.Addr("broker", 61613)}
}

func (c caller) handshake(timeout time.Duration) error {
	conn, err := client.Dial(c.t.Context(), client.STOMP, c.addr, client.Options{Timeout: timeout})
	if err == nil {
		conn.Close()
	}
	return err
}

func (c caller) connect() client.Conn {
	c.t.Helper()
	conn, err := client.Dial(c.t.Context(), client.STOMP, c.addr, client.Options{Timeout: time.Minute})
	assert.NilError(c.t, err)
	c.t.Cleanup(conn.Close)
	return conn
}

func send(conn client.Conn) <-chan error {
	answer := make(chan error, 1)
	if err := conn.Send(harness.Queue("calls"), client.Message{Persistent: true}, func(err error) { answer <- err }); err != nil {
		answer <- err
	}
	return answer
}

// assertUnanswered cannot fail for slowness: only an answer fails it.
func assertUnanswered(t *testing.T, answer <-chan error) {
	t.Helper()
	select {
	case err := <-answer:
		t.Fatalf("the send was answered, with the error %v", err)
	case <-time.After(500 * time.Millisecond):
	}
}

func TestPartitionFromClientsSurvivesARestartAndHeals(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t), harness.Faults(fault.KindPartition))
	broker, c := stack.Node("broker"), callerOf(t, stack)

	open := c.connect()
	cut := stack.Inject(fault.Partition("broker").From(fault.Clients))
	answer := send(open)
	assertUnanswered(t, answer)
	cut.Heal()
	assert.NilError(t, <-answer, "a silent partition only holds a connection up")

	cut = stack.Inject(fault.Partition("broker").WithResets())
	assert.Assert(t, <-send(open) != nil)
	broker.Kill()
	broker.Start()
	broker.AwaitLog("now active")
	err := c.handshake(time.Minute)
	assert.Assert(t, err != nil && !errors.Is(err, client.ErrTimeout), "got %v, not a reset", err)
	cut.Heal()
	assert.NilError(t, c.handshake(time.Minute))
}

func TestLatencyAddsUpOnOpenConnectionsAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t))
	broker, c := stack.Node("broker"), callerOf(t, stack)
	roundTrip := func(conn client.Conn) time.Duration {
		began := time.Now()
		assert.NilError(t, <-send(conn))
		return time.Since(began)
	}
	open := c.connect()
	first := stack.Inject(fault.Latency(300*time.Millisecond, 50*time.Millisecond, "broker"))
	assert.Assert(t, roundTrip(open) >= 250*time.Millisecond)
	second := stack.Inject(fault.Latency(200*time.Millisecond, 0, "broker").To(fault.Clients))
	lossy := stack.Inject(fault.Loss(10, "broker"))
	assert.Assert(t, roundTrip(open) >= 450*time.Millisecond)
	first.Heal()
	lossy.Heal()

	broker.Kill()
	broker.Start()
	stack.Nodes("broker").Active()
	open = c.connect()
	assert.Assert(t, roundTrip(open) >= 200*time.Millisecond)

	second.Heal()
	for try := 0; roundTrip(open) >= 200*time.Millisecond; try++ {
		assert.Assert(t, try < 100, "no round trip is quicker than the healed delay")
	}
}

func TestStallHoldsWritesThroughARestartAndAFullDisk(t *testing.T) {
	t.Parallel()
	stack := up(t, single(t), harness.Faults(fault.KindDiskStall))
	broker, c := stack.Node("broker"), callerOf(t, stack)
	open := c.connect()

	stall := stack.Inject(fault.DiskStall("broker"))
	answer := send(open)
	assertUnanswered(t, answer)
	stall.Heal()
	assert.NilError(t, <-answer)

	stall = stack.Inject(fault.DiskStall("broker"))
	assertUnanswered(t, send(open))
	full := stack.Inject(fault.DiskFull("broker"))
	stack.Inject(fault.PowerLoss("broker")).Heal()
	full.Heal()
	broker.Kill()
	broker.Start()
	// The stall is lifted while Docker starts the node, so it may or may not have come to serve.
	if conn, err := client.Dial(t.Context(), client.STOMP, c.addr, client.Options{Timeout: 5 * time.Second}); err == nil {
		assertUnanswered(t, send(conn))
		conn.Close()
	}
	stall.Heal()
	stack.Nodes("broker").Active()
	assert.NilError(t, <-send(c.connect()))
}

func TestChaosMixesEveryKindAndIsReplayed(t *testing.T) {
	t.Parallel()
	kinds := fault.Kinds()
	run := func(play func(*harness.Stack, *harness.Traffic) []fault.Fault) (string, []fault.Kind) {
		stack := up(t, pairFile, harness.Faults(kinds...))
		orders := ordersOn(stack, stack.Nodes("broker-a", "broker-b"))
		orders.AwaitConfirmed(50)
		var made []fault.Kind
		for _, f := range play(stack, orders) {
			made = append(made, f.Kind)
		}
		orders.Verify(check.AtLeastOnce())
		return stack.Dir(), made
	}
	dir, first := run(func(stack *harness.Stack, orders *harness.Traffic) []fault.Fault {
		return stack.Chaos(harness.Plan{Count: len(kinds), Interval: 500 * time.Millisecond, FaultDuration: fault.DurationRange{Min: 100 * time.Millisecond, Max: 400 * time.Millisecond}}, orders)
	})
	_, second := run(func(stack *harness.Stack, orders *harness.Traffic) []fault.Fault { return stack.Replay(dir, orders) })
	assert.Equal(t, len(first), len(kinds))
	assert.DeepEqual(t, first, second)
}

func TestUnsuitableFaultsAreRefused(t *testing.T) {
	t.Parallel()
	s := &spy{TB: t}
	s.assertFails(func() { up(s, single(t), harness.Faults("earthquake")) }, `no fault is called "earthquake"`)
	bare := composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}"}}, networks: {default: {enable_ipv6: true}}}`)
	inMemory := composeFile(t, `{services: {broker: {image: "${BROKER_IMAGE}", tmpfs: ["/opt/apache-activemq/data:uid=65532"]}}}`)
	s.assertFails(func() { up(s, inMemory, harness.Faults(fault.KindDiskFull)) }, "need a writable volume")
	s.assertFails(func() { up(s, bare, harness.Faults(fault.KindLoss)) }, "only on IPv4")

	stack := up(s, single(t))
	s.assertFails(func() { stack.Inject(fault.PowerLoss("broker")) }, "must be declared")
	s.assertFails(func() { stack.Inject(fault.Partition("broker").From("borker")) }, `no service is called "borker"`)
	s.assertFails(func() { stack.Inject(fault.Loss(150, "broker")) }, "between 0.1% and 99%")
	stack.Node("broker").Kill()
	s.assertFails(func() { stack.Inject(fault.Partition("broker")) }, "one side is down")

	pair := up(s, pairFile, harness.Faults(fault.KindPowerLoss))
	s.assertFails(func() { pair.Chaos(harness.Plan{Count: 1, MaxDown: 1}) }, "takes down broker-a, broker-b, but at most 1")
}

func TestThisEngineSupportsEveryFault(t *testing.T) {
	t.Parallel()
	reasons, err := stack.Support(t.Context())
	assert.NilError(t, err)
	assert.Equal(t, len(reasons), len(fault.Kinds()))
	for kind, reason := range reasons {
		assert.Check(t, reason, kind)
	}
}

func TestChaosKeepsToItsLimitAndStrikesTheActiveNode(t *testing.T) {
	t.Parallel()
	stack := up(t, composeFile(t, `{services: {a: &a {image: "${BROKER_IMAGE}", ports: ["61613"]}, b: *a, c: *a}}`))
	orders := ordersOn(stack, stack.Nodes("c"))
	orders.AwaitConfirmed(1)
	// The steps are all due at once, and last long enough to pile up.
	schedule := chaos.Schedule{Version: 1, Targets: []string{"a", "b", "c"}, MaxDown: 2}
	for _, name := range []string{chaos.Active, "a", "b", "b", "c"} {
		schedule.Steps = append(schedule.Steps, chaos.Step{For: 3 * time.Second, Fault: fault.Pause(name)})
	}
	dir := t.TempDir()
	assert.NilError(t, schedule.Save(dir))

	made := stack.Replay(dir, orders)
	assert.DeepEqual(t, made[0].Nodes, []string{"c"})
	orders.Verify()

	events, err := os.ReadFile(filepath.Join(stack.Dir(), folder.History))
	assert.NilError(t, err)
	down, most := 0, 0
	for line := range strings.Lines(string(events)) {
		down += strings.Count(line, " fault id=") - strings.Count(line, " heal id=")
		most = max(most, down)
	}
	assert.Equal(t, most, 2)
}
