package scenarios

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/report"
)

// The groups of TestVerdicts that run the order service.

// withListStore makes the service append each order to a list, with no idempotency key.
func withListStore(plan drill.Plan) drill.Plan {
	plan.Env = append(plan.Env, "STORE=list")
	plan.ReceiveExec.Args = []string{"redis-cli", "lrange", "orders", "0", "-1"}
	return plan
}

// The broker stores some sends and drops their receipts, so the producer repeats them. No fault is injected.
func testRetryVerdicts(t *testing.T) {
	newRetryPlan := func(t *testing.T) drill.Plan {
		plan := newOrdersPlan(t, mqbroker, "DEFECT=dropped-receipt", buildImageVariable(t, "FAULTY_BROKER_IMAGE", faultyBrokerImage))
		plan.Files = append(plan.Files, "../compose/faulty-broker/orders.yaml")
		plan.Control, plan.Duration = true, 3*time.Second
		return plan
	}
	runParallel(t, "retried order stored twice is a duplicate", func(t *testing.T) {
		counts := assertFailure(t, runPlan(t, withListStore(newRetryPlan(t))), check.Duplicate).Counts
		assert.Assert(t, counts.Duplicates <= counts.Retries, "something other than a retry caused a duplicate: %+v", counts)
	})
	runParallel(t, "retried order stored once passes", func(t *testing.T) {
		assert.Assert(t, assertPass(t, runPlan(t, newRetryPlan(t))).Counts.Retries > 0)
	})
	runParallel(t, "retried message delivered twice by a broker passes", func(t *testing.T) {
		assert.Assert(t, assertPass(t, runPlan(t, newFaultyBrokerPlan(t, "dropped-receipt"))).Counts.Retries > 0)
	})
}

func testReconnectVerdicts(t *testing.T) {
	newBrokerKillPlan := func(t *testing.T, env ...string) drill.Plan {
		plan := withOneFault(newOrdersPlan(t, mqbroker, env...))
		plan.Targets = []string{"broker"}
		return plan
	}
	runParallel(t, "consumer that never reconnects is unavailable", func(t *testing.T) {
		plan := newBrokerKillPlan(t, "ON_DISCONNECT=hang")
		// A later kill of the consumer would restart it, and so hide the bug.
		plan.Targets, plan.Duration, plan.Patience = []string{"broker", "orders"}, 20*time.Second, shortWaitTimeout
		result := assertFailure(t, runPlan(t, plan), check.Unavailable, check.Stuck) // The orders wait in the broker.
		blamed := result.Anomalies[0].Fault
		assert.Assert(t, blamed != nil)
		assert.DeepEqual(t, blamed.Nodes, []string{"broker"})
		assert.Equal(t, blamed.At, result.Faults[len(result.Faults)-1].At, "another fault began before the consumer recovered")
		assert.Assert(t, result.ConsumerOutage.Worst >= shortWaitTimeout, "the consumer's outage was %v", result.ConsumerOutage.Worst)
	})
	runParallel(t, "consumer that reconnects passes", func(t *testing.T) {
		assertPass(t, runPlan(t, newBrokerKillPlan(t)))
	})
	runParallel(t, "consumer that exits and is restarted by Docker passes", func(t *testing.T) {
		assertPass(t, runPlan(t, newBrokerKillPlan(t, "ON_DISCONNECT=exit", "RESTART=always")))
	})
}

// At 20 messages a second the service is idle most of the time.
func testConsumerCrashVerdicts(t *testing.T) {
	// About every other kill falls between the write and the ack, so these bugs take many kills to be certain.
	const manyKillsDuration = 40 * time.Second
	newLowRatePlan := func(t *testing.T, duration time.Duration, env ...string) drill.Plan {
		plan := newOrdersPlan(t, mqbroker, append(env, "PROCESSING=single")...)
		plan.Rate, plan.Duration, plan.FaultInterval, plan.LossTimeout = 20, duration, time.Second, shortLossTimeout
		return plan
	}
	runParallel(t, "automatic ack is lost, by the consumer's kill", func(t *testing.T) {
		run, events := runWithEvents(t, newLowRatePlan(t, 8*time.Second, "ACKNOWLEDGE=auto"))
		result := assertFailure(t, run, check.Lost)
		for _, anomaly := range result.Anomalies {
			assert.Assert(t, anomaly.Fault != nil, anomaly.Summary)
			// The lost messages were sent before the kill that took them, and after the one before.
			index := slices.IndexFunc(result.Faults, func(f check.Fault) bool { return f.At > anomaly.At })
			assert.Assert(t, index >= 0, anomaly.Summary)
			assert.Equal(t, anomaly.Fault.At, result.Faults[index].At, anomaly.Summary)
		}
		var reportedTimes []time.Duration
		for _, f := range result.Faults {
			reportedTimes = append(reportedTimes, f.At)
		}
		assert.DeepEqual(t, events.findTimes("kill of orders"), reportedTimes)
	})
	runParallel(t, "ack before the write is lost", func(t *testing.T) {
		assertFailure(t, runPlan(t, newLowRatePlan(t, manyKillsDuration, "ACKNOWLEDGE=first")), check.Lost)
	})
	runParallel(t, "no idempotency key is a duplicate", func(t *testing.T) {
		assertFailure(t, runPlan(t, withListStore(newLowRatePlan(t, manyKillsDuration))), check.Duplicate)
	})
	runParallel(t, "correct consumer passes, though hit with unprocessed messages", func(t *testing.T) {
		for _, f := range assertPass(t, runPlan(t, newLowRatePlan(t, 8*time.Second))).Faults {
			assert.Assert(t, f.Unprocessed != nil && *f.Unprocessed > 0, "the kill at %v hit an idle consumer", f.At)
		}
	})
}

func testCoverageReports(t *testing.T) {
	targets := []string{"broker", "orders", "redis"}
	countFaults := func(t *testing.T, run report.Run) (counts []int) {
		var names []string
		for _, target := range run.Targets {
			names, counts = append(names, target.Name), append(counts, target.Faults)
		}
		assert.DeepEqual(t, slices.Sorted(slices.Values(names)), targets)
		return slices.Sorted(slices.Values(counts))
	}
	hasRateNote := func(run report.Run) bool {
		return slices.ContainsFunc(run.Notes, func(note string) bool { return strings.Contains(note, "--rate") })
	}
	runParallel(t, "every target is hit before any is hit again", func(t *testing.T) {
		plan := newOrdersPlan(t, mqbroker)
		plan.Targets, plan.Duration, plan.FaultInterval = targets, 20*time.Second, 2*time.Second
		run := runPlan(t, plan)
		assertPass(t, run)
		counts := countFaults(t, run)
		assert.Assert(t, counts[0] > 0 && counts[2] <= counts[0]+1, "the faults for each target are %v", run.Targets)
	})
	runParallel(t, "targets that were not hit are reported", func(t *testing.T) {
		plan := withOneFault(newOrdersPlan(t, mqbroker))
		plan.Targets = targets
		assert.DeepEqual(t, countFaults(t, runPlan(t, plan)), []int{0, 0, 1})
	})
	runParallel(t, "disk faults spare a target with no store", func(t *testing.T) {
		plan := newOrdersPlan(t, mqbroker)
		plan.Targets, plan.Faults = []string{"broker", "orders"}, []fault.Kind{fault.KindPowerLoss}
		plan.Duration, plan.FaultInterval = 8*time.Second, 2*time.Second
		for _, f := range assertPass(t, runPlan(t, plan)).Faults {
			assert.DeepEqual(t, f.Nodes, []string{"broker"})
		}
	})
	runAtRate := func(t *testing.T, rate int) report.Run {
		plan := newFaultyBrokerPlan(t, "none")
		plan.Control, plan.Rate, plan.Duration = true, rate, 2*time.Second
		return runPlan(t, plan)
	}
	runParallel(t, "rate that is not reached is reported", func(t *testing.T) { assert.Assert(t, hasRateNote(runAtRate(t, 10_000))) })
	runParallel(t, "rate that is reached is not reported", func(t *testing.T) { assert.Assert(t, !hasRateNote(runAtRate(t, 10))) })
}
