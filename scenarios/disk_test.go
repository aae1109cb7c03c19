package scenarios

import (
	"errors"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/client"
	"github.com/mqchaos/mqchaos/harness/fault"
)

// The pair's machine loses power under load, twice, and once just after a
// takeover. All that was not synced is gone, and nothing that was confirmed.
func TestPowerLoss(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover", harness.Faults(fault.KindPowerLoss))
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair, harness.Producers(2), harness.InFlight(16), harness.Rate(2000), harness.Backlog(500))

	orders.AwaitConfirmed(600 + stack.Rand().IntN(400))
	stack.Inject(fault.PowerLoss("broker-a")).Heal()
	orders.AwaitConfirmed(200)

	pair.Active().Kill()
	orders.AwaitConfirmed(1)
	stack.Inject(fault.PowerLoss("broker-a")).Heal()
	orders.AwaitConfirmed(200)

	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// Something else fills the disk. Sends are refused, yet the standby can take
// over and hand out the backlog. When there is space, sends are confirmed again.
func TestDiskFull(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "it shuts down when a write fails")
	stack := up(t, "failover", harness.Faults(fault.KindDiskFull))
	pair := stack.Nodes("broker-a", "broker-b")
	orders := ordersVia(stack, pair)
	master := pair.Active()
	orders.AwaitConfirmed(100)

	full := stack.Inject(fault.DiskFull("broker-a"))
	stored := sendUntilRefused(t, openSession(t, stack, master, harness.STOMP))
	master.Kill()
	successor := openSession(t, stack, pair.Active(), harness.STOMP)
	stored += sendUntilRefused(t, successor)
	assert.Assert(t, stored > 0, "the backlog is empty, so draining it shows nothing")
	consume(t, successor, stored)
	stack.AssertNoCrashes()

	full.Heal()
	orders.AwaitConfirmed(100)
	orders.Verify(check.NoDuplicates(), check.InOrder())
}

var bulk = harness.Queue("bulk")

// sendUntilRefused uses up the space that the broker had allocated, and returns how many messages that took.
func sendUntilRefused(t *testing.T, s session) (confirmed int) {
	t.Helper()
	message := client.Message{Persistent: true, Body: make([]byte, 256<<10)}
	for ; confirmed < 1000; confirmed++ {
		err := s.trySend(bulk, message)
		if errors.Is(err, client.ErrRefused) {
			return confirmed
		}
		assert.NilError(t, err)
	}
	t.Fatal("a full disk took 250 MiB")
	return confirmed
}

// consume waits for the broker to confirm n acknowledgements.
func consume(t *testing.T, conn client.Conn, n int) {
	t.Helper()
	answers := make(chan error, 2*n+1)
	answer := func(err error) { answers <- err }
	assert.NilError(t, conn.Subscribe(bulk, 10, func(d client.Delivery) { assert.Check(t, conn.Ack(d, answer)) }, answer))
	for range 1 + n {
		select {
		case err := <-answers:
			assert.NilError(t, err)
		case <-time.After(time.Minute):
			t.Fatal("the backlog does not drain")
		}
	}
}

// The disk takes no write for longer than the lease. Nothing is confirmed meanwhile.
// A takeover would not help, so none happens, and afterwards the traffic goes on.
func TestDiskStall(t *testing.T) {
	t.Parallel()
	stack := up(t, "failover", harness.Faults(fault.KindDiskStall))
	const inFlight = 8
	pair := stack.Nodes("broker-a", "broker-b")
	master := pair.Active()
	orders := ordersVia(stack, pair, harness.InFlight(inFlight))

	orders.AwaitConfirmed(100)
	stall := stack.Inject(fault.DiskStall("broker-a"))
	confirmedBefore := orders.Confirmed()
	time.Sleep(3 * time.Second) // The length of the fault, not a wait for anything.
	confirmedDuring := orders.Confirmed() - confirmedBefore
	stall.Heal()
	orders.AwaitConfirmed(100)

	// The sends in flight may have been synced just before the stall.
	assert.Assert(t, confirmedDuring <= inFlight, "%d sends were confirmed while the disk took no write", confirmedDuring)
	assertNoTakeover(t, pair, master)
	orders.Verify(check.NoDuplicates(), check.InOrder())
}

// A stored message is damaged while the pair is down. Neither node delivers it
// or skips it: each names the file and stops. With the file restored, all is there.
func TestCorruption(t *testing.T) {
	t.Parallel()
	skipOnActiveMQ(t, "by default it does not check its journal at start-up")
	stack := up(t, "failover", harness.Faults(fault.KindCorrupt))
	orders := stack.Traffic(harness.Queue("orders"), harness.Via(stack.Nodes("broker-a", "broker-b"), harness.STOMP),
		harness.Messages(100), harness.Backlog(50))
	orders.AwaitBacklog()

	flip := fault.Corrupt("broker-a").In("*.seg").At("mqchaosId")
	for _, damage := range []fault.Fault{flip, flip.Truncating()} {
		corruption := stack.Inject(damage)
		stack.Node("broker-a").AwaitLog("journal is damaged")
		stack.Node("broker-b").AwaitLog("journal is damaged")
		corruption.Heal()
	}

	orders.Verify(check.NoDuplicates(), check.InOrder())
}
