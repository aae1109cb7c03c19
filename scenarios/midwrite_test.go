package scenarios

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/poll"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/check"
)

// A kill at a random moment seldom falls between two writes that belong together. In these stories the
// broker does little else than such writes, each is large, and the kill is set off by one of them.

const midWriteKills = 4

// upAlone starts one broker of a pair, so that no standby writes to the store.
func upAlone(t *testing.T, topology string) (*harness.Stack, *harness.Node) {
	t.Helper()
	skipOnActiveMQ(t, "a restart of its JVM for each kill takes too long")
	stack := up(t, topology, harness.Overlay("../compose/failover/init.yaml"), harness.Services("broker-a"))
	return stack, stack.Node("broker-a")
}

// The broker dies while it commits a transaction of 8 MiB, which is several batches' worth.
func TestKilledWhileCommitting(t *testing.T) {
	t.Parallel()
	const size = 32
	stack, broker := upAlone(t, "failover")
	payments := stack.Traffic(harness.Queue("payments"), harness.Via(stack.Nodes("broker-a"), harness.STOMP),
		harness.Transactions(size), harness.BodySize(256<<10), harness.Rate(4*size), harness.HoldConsumers(), harness.Timeout(longEnough))

	// A lease tick is a write too, and the kill may come after the receipt, so only an interrupted commit counts.
	const maxKills = 5 * midWriteKills
	for killCount, interruptedCount := 1, 0; interruptedCount < midWriteKills; killCount++ {
		assert.Assert(t, killCount <= maxKills, "only %d of %d kills interrupted a commit", interruptedCount, maxKills)
		payments.AwaitConfirmed(1)
		broker.KillOnWrite(storeDir, 2+stack.Rand().IntN(3))
		broker.Start()
		interruptedCount = countInterruptedCommits(t, stack, killCount)
	}

	result := payments.Verify(check.NoDuplicates())
	assert.Assert(t, result.Counts.Unknown >= midWriteKills*size, "%d sends have an unknown outcome", result.Counts.Unknown)
}

// countInterruptedCommits waits until the history has closeCount closed connections, and returns how
// many closed between a commit and its receipt. The history must have one connection at a time.
func countInterruptedCommits(t *testing.T, stack *harness.Stack, closeCount int) (interruptedCount int) {
	t.Helper()
	eventKind := regexp.MustCompile(`(?m)^\d+ (commit|committed|close) `)
	poll.WaitOn(t, func(poll.LogT) poll.Result {
		history, err := os.ReadFile(filepath.Join(stack.Dir(), "history.log"))
		if err != nil {
			return poll.Error(err)
		}
		var kinds []string
		for _, match := range eventKind.FindAllStringSubmatch(string(history), -1) {
			kinds = append(kinds, match[1])
		}
		sequence := strings.Join(kinds, " ")
		if strings.Count(sequence, "close") < closeCount {
			return poll.Continue("the history has fewer than %d closed connections", closeCount)
		}
		interruptedCount = strings.Count(sequence, "commit close")
		return poll.Success()
	}, poll.WithTimeout(time.Minute))
	return interruptedCount
}

// The broker is frozen until its jobs are overdue, and dies while it fires them.
func TestKilledWhileFiring(t *testing.T) {
	t.Parallel()
	const delay, jobs = 400 * time.Millisecond, 200
	stack, broker := upAlone(t, "scheduler")
	reminders := stack.Traffic(harness.Queue("reminders"), harness.Via(stack.Nodes("broker-a"), harness.STOMP),
		harness.Delay(delay), harness.BodySize(32<<10), harness.Rate(500), harness.InFlight(32), harness.HoldConsumers(), harness.Timeout(longEnough))

	for range midWriteKills {
		reminders.AwaitConfirmed(jobs)
		broker.Pause()
		time.Sleep(delay) // The passing of the due time is the fault.
		broker.KillOnWrite(storeDir, 2+stack.Rand().IntN(3))
		broker.Start()
	}

	reminders.Verify(check.NoDuplicates())
}
