package scenarios

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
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

var verdicts = flag.Bool("verdicts", false, "run TestVerdicts, which is slow")

// Each group has stacks that must get a certain verdict, beside near misses that must keep theirs.
func TestVerdicts(t *testing.T) {
	if !*verdicts {
		t.Skip("slow: run make verdicts")
	}
	runParallel(t, "takeover", testTakeoverVerdicts)
	runParallel(t, "fault-duration", testFaultDurations)
	runParallel(t, "guarantees", testGuaranteeVerdicts)
	runParallel(t, "restart", testRestartVerdicts)
	runParallel(t, "loss", testLossVerdicts)
	runParallel(t, "retry", testRetryVerdicts)
	runParallel(t, "reconnect", testReconnectVerdicts)
	runParallel(t, "consumer-crash", testConsumerCrashVerdicts)
	runParallel(t, "coverage", testCoverageReports)
}

// shortWaitTimeout bounds the waits that are expected to expire.
const shortWaitTimeout = 20 * time.Second

func runParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

// withOneFault gives the plan a single fault, half a second after the traffic starts.
func withOneFault(plan drill.Plan) drill.Plan {
	plan.Duration, plan.FaultInterval = time.Second, 2*time.Second
	return plan
}

// newFaultyBrokerPlan returns a plan that kills the test broker once. compose/faulty-broker lists the defects.
func newFaultyBrokerPlan(t *testing.T, defect string, env ...string) drill.Plan {
	t.Helper()
	return withOneFault(newPlan(t, "faulty-broker", "stomp://broker/queue/orders",
		append(env, "DEFECT="+defect, buildImageVariable(t, "FAULTY_BROKER_IMAGE", faultyBrokerImage))...))
}

func runPlan(t *testing.T, plan drill.Plan) report.Run {
	t.Helper()
	run, _ := runWithEvents(t, plan)
	return run
}

func runWithEvents(t *testing.T, plan drill.Plan) (report.Run, *eventLog) {
	t.Helper()
	events := new(eventLog)
	run, err := drill.Run(t.Context(), plan, drill.Options{Watcher: events})
	assert.NilError(t, err)
	t.Log(run.Text())
	return run, events
}

// assertPass returns the result of the run's stream.
func assertPass(t *testing.T, run report.Run) check.Result {
	t.Helper()
	assert.Equal(t, run.Verdict(), check.Pass)
	return run.Streams[0]
}

// assertFailure checks that the run failed with exactly the expected classes of anomaly, most severe first.
func assertFailure(t *testing.T, run report.Run, expected ...check.Class) check.Result {
	t.Helper()
	assert.Equal(t, run.Verdict(), check.Fail)
	var classes []check.Class
	for _, anomaly := range run.Streams[0].Anomalies {
		classes = append(classes, anomaly.Class)
	}
	assert.DeepEqual(t, slices.Compact(classes), expected)
	return run.Streams[0]
}

func assertChecked(t *testing.T, result check.Result, promise check.Promise) {
	t.Helper()
	assert.Assert(t, slices.ContainsFunc(result.Checked, func(c check.Coverage) bool { return c.Guarantee == promise.String() && c.Messages > 0 }),
		"%s was checked on no message: %v", promise, result.Checked)
}

func testTakeoverVerdicts(t *testing.T) {
	runParallel(t, "activemq standby that polls its lock hourly is unavailable", func(t *testing.T) {
		config, err := os.ReadFile("../compose/failover/activemq.xml")
		assert.NilError(t, err)
		// ActiveMQ's schema allows no placeholder in this attribute.
		hourly := strings.Replace(string(config), `lockAcquireSleepInterval="10"`, `lockAcquireSleepInterval="3600000"`, 1)
		path := filepath.Join(t.TempDir(), "activemq.xml")
		assert.NilError(t, os.WriteFile(path, []byte(hourly), 0o644))
		plan := withOneFault(newPairPlan(t, activemq))
		plan.Files = append(plan.Files, writeOverlay(t, aPair, fmt.Sprintf("{ volumes: [%q] }", path+":/opt/apache-activemq/conf/activemq.xml:ro")))
		plan.Patience = 2 * shortWaitTimeout // It bounds the JVMs' start too.
		assert.Equal(t, assertFailure(t, runPlan(t, plan), check.Unavailable).Takeovers, 0)
	})
	runParallel(t, "activemq standby that takes over passes", func(t *testing.T) {
		assert.Equal(t, assertPass(t, runPlan(t, withOneFault(newPairPlan(t, activemq)))).Takeovers, 1)
	})
	runParallel(t, "missing takeover can be allowed", func(t *testing.T) {
		plan := newFaultyBrokerPlan(t, "none")
		plan.Files = append(plan.Files, "../compose/faulty-broker/standby.yaml")
		plan.Send, plan.Patience = parseURL(t, "stomp://broker,standby/queue/orders"), shortWaitTimeout
		plan.Allow = []drill.Allowance{drill.Unavailable}
		assert.Equal(t, assertPass(t, runPlan(t, plan)).Takeovers, 0)
	})
}

func testFaultDurations(t *testing.T) {
	const failureDetectorTimeout = 35 * time.Second
	measurePause := func(t *testing.T, durations fault.DurationRange) time.Duration {
		plan := newFaultyBrokerPlan(t, "none")
		plan.Faults, plan.FaultDuration = []fault.Kind{fault.KindPause}, durations
		run, events := runWithEvents(t, plan)
		assertPass(t, run)
		return events.findTimes("healed the pause")[0] - events.findTimes("pause of broker")[0]
	}
	runParallel(t, "default pause outlasts failure detectors", func(t *testing.T) {
		duration := measurePause(t, fault.DurationRange{})
		assert.Assert(t, duration >= failureDetectorTimeout, "the pause lasted %v", duration)
	})
	runParallel(t, "chosen duration applies", func(t *testing.T) {
		duration := measurePause(t, fault.DurationRange{Min: 2 * time.Second, Max: 2 * time.Second})
		assert.Assert(t, duration >= 2*time.Second && duration < failureDetectorTimeout, "the pause lasted %v", duration)
	})
}

func testGuaranteeVerdicts(t *testing.T) {
	runWithHeader := func(t *testing.T, defect string, env ...string) report.Run {
		plan := newFaultyBrokerPlan(t, defect, env...)
		plan.Headers = map[string]string{"tenant": "acme"}
		return runPlan(t, plan)
	}
	for defect, expected := range map[string]check.Class{
		"reordered-redelivery": check.Reordered, "changed-header": check.Corrupt, "duplicate-delivery": check.Duplicate,
	} {
		runParallel(t, defect+" fails", func(t *testing.T) { assertFailure(t, runWithHeader(t, defect), expected) })
	}
	runParallel(t, "correct redelivery passes", func(t *testing.T) {
		result := assertPass(t, runWithHeader(t, "none"))
		assert.Assert(t, result.Counts.Redelivered > 0)
		assertChecked(t, result, check.NoDuplicates())
		assertChecked(t, result, check.InOrder())
	})

	runParallel(t, "duplicate on one connection fails without ack replies", func(t *testing.T) {
		result := assertFailure(t, runWithHeader(t, "duplicate-delivery", "SERVER=RabbitMQ"), check.Duplicate)
		assert.Assert(t, slices.Contains(result.Promises, check.NoDuplicatesPerConnection()), "the promises are %v", result.Promises)
	})
	runParallel(t, "rabbitmq passes the narrowed promise", func(t *testing.T) {
		result := assertPass(t, runPlan(t, withOneFault(newRabbitMQPlan(t, "rabbitmq-stock", "amqp091://rabbitmq/queue/orders"))))
		assert.Assert(t, !slices.Contains(result.Promises, check.NoDuplicates()), "the promises are %v", result.Promises)
		assertChecked(t, result, check.NoDuplicatesPerConnection())
	})

	runPartition := func(t *testing.T, defect string) report.Run {
		plan := newFaultyBrokerPlan(t, defect)
		const duration = 5 * time.Second // Longer than the clients' timeout, so that they reconnect.
		plan.Faults, plan.FaultDuration = []fault.Kind{fault.KindPartition}, fault.DurationRange{Min: duration, Max: duration}
		// The one fault begins halfway, which leaves time for many more messages than one prefetch after it.
		plan.Duration, plan.FaultInterval = 18*time.Second, time.Minute
		return runPlan(t, plan)
	}
	runParallel(t, "reverse order after a partition fails", func(t *testing.T) {
		assertFailure(t, runPartition(t, "reversed-after-reconnect"), check.Reordered)
	})
	runParallel(t, "redelivery after a partition passes", func(t *testing.T) {
		assertChecked(t, assertPass(t, runPartition(t, "none")), check.InOrder())
	})
}

func testRestartVerdicts(t *testing.T) {
	runParallel(t, "exit at every restart is restart-failed", func(t *testing.T) {
		run, events := runWithEvents(t, newFaultyBrokerPlan(t, "exit-on-restart"))
		assert.Equal(t, assertFailure(t, run, check.RestartFailed).Anomalies[0].Node, "broker")
		output := events.String() + run.Text()
		assert.Equal(t, strings.Count(output, "starting with DEFECT"), 1, "the latest boot's log must be printed once:\n%s", output)
	})
	runParallel(t, "no dispatch after a restart is unavailable", func(t *testing.T) {
		plan := newFaultyBrokerPlan(t, "no-dispatch-after-restart")
		plan.Patience = shortWaitTimeout
		assertFailure(t, runPlan(t, plan), check.Unavailable)
	})
	runParallel(t, "slow restart with no health check passes", func(t *testing.T) {
		assertPass(t, runPlan(t, newFaultyBrokerPlan(t, "slow-restart")))
	})
}

func testLossVerdicts(t *testing.T) {
	runParallel(t, "late redelivery passes", func(t *testing.T) {
		plan := newFaultyBrokerPlan(t, "slow-redelivery")
		plan.Allow = []drill.Allowance{drill.Reordered}
		assert.Assert(t, assertPass(t, runPlan(t, plan)).Counts.Redelivered > 0)
	})
	runParallel(t, "missing redelivery is lost", func(t *testing.T) {
		plan := newFaultyBrokerPlan(t, "lost-redelivery")
		plan.LossTimeout = shortLossTimeout
		assertFailure(t, runPlan(t, plan), check.Lost)
	})

	newBesideServicePlan := func(t *testing.T, queue string) drill.Plan {
		plan := withOneFault(newOrdersPlan(t, mqbroker))
		plan.Send, plan.ReceiveExec, plan.Targets = parseURL(t, "stomp://broker/queue/"+queue), drill.Command{}, nil
		return plan
	}
	runParallel(t, "competing consumer is a set-up error", func(t *testing.T) {
		plan := newBesideServicePlan(t, "orders")
		plan.Patience = shortWaitTimeout
		_, err := drill.Run(t.Context(), plan, drill.Options{})
		assert.ErrorContains(t, err, "/queue/orders")
		assert.ErrorContains(t, err, "--receive-exec")
	})
	runParallel(t, "consumer of another queue passes", func(t *testing.T) {
		assertPass(t, runPlan(t, newBesideServicePlan(t, "payments")))
	})
}
