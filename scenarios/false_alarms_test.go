package scenarios

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/drill"
	"github.com/mqchaos/mqchaos/harness/fault"
)

var (
	falseAlarmRuns = flag.Uint64("false-alarm-runs", 0, "how many runs TestFalseAlarms makes")
	firstSeed      = flag.Uint64("first-seed", 0, "the seed of TestFalseAlarms's first run")
)

// A correctStack keeps the default promises under every fault in survivableFaults.
type correctStack struct {
	name     string
	services []string
	newPlan  func(*testing.T) drill.Plan
}

var survivableFaults = []fault.Kind{
	fault.KindKill, fault.KindStop, fault.KindPause, fault.KindPartition, fault.KindLatency, fault.KindPowerLoss,
}

// listCorrectStacks returns the rotation. Stacks that use little CPU are in it several times.
func listCorrectStacks() []correctStack {
	newPair := func(b *broker) correctStack {
		return correctStack{b.name + "-pair", aPair, func(t *testing.T) drill.Plan { return newPairPlan(t, b) }}
	}
	newRabbitMQ := func(scheme string) correctStack {
		return correctStack{"rabbitmq-" + scheme, []string{"rabbitmq"}, func(t *testing.T) drill.Plan {
			return newRabbitMQPlan(t, "rabbitmq-stock", scheme+"://guest:guest@rabbitmq/queue/orders")
		}}
	}
	quorum := correctStack{"rabbitmq-quorum", []string{"rabbit-1", "rabbit-2", "rabbit-3"}, func(t *testing.T) drill.Plan {
		return newRabbitMQPlan(t, "rabbitmq-quorum", "amqp091://guest:guest@rabbit-1,rabbit-2,rabbit-3/queue/orders?queue-type=quorum")
	}}
	services := []string{"broker", "orders", "redis"}
	orders := correctStack{"order-service", services, func(t *testing.T) drill.Plan {
		plan := newOrdersPlan(t, mqbroker)
		plan.Targets = services
		return plan
	}}
	return []correctStack{
		newPair(mqbroker), newPair(activemq), newRabbitMQ("stomp"), newRabbitMQ("amqp"), newRabbitMQ("amqp091"), quorum, orders,
		newPair(mqbroker), orders, newPair(mqbroker),
	}
}

// Every run over a correct stack must pass. Its seed alone selects the stack, the health checks and the faults.
func TestFalseAlarms(t *testing.T) {
	if *falseAlarmRuns == 0 {
		t.Skip("slow: run make false-alarms")
	}
	var runCount, failureCount atomic.Int64
	t.Cleanup(func() { fmt.Printf("%d of %d runs did not pass\n", failureCount.Load(), runCount.Load()) })
	stacks := listCorrectStacks()
	stackCount := uint64(len(stacks))
	for index := range *falseAlarmRuns {
		seed := *firstSeed + index
		// Health checks alternate within a rotation, and for each stack from one rotation to the next.
		stack, healthChecks := stacks[seed%stackCount], (seed%stackCount+seed/stackCount)%2 == 0
		t.Run(fmt.Sprintf("%d-%s", seed, stack.name), func(t *testing.T) {
			t.Parallel()
			began, outcome := time.Now(), "error"
			defer func() {
				runCount.Add(1)
				if t.Failed() {
					failureCount.Add(1)
				}
				fmt.Printf("seed %-4d %-17s health-checks=%-5t %4.0fs  %s\n", seed, stack.name, healthChecks, time.Since(began).Seconds(), outcome)
			}()
			result, err := drill.Run(t.Context(), stack.newSeededPlan(t, seed, healthChecks), drill.Options{Seed: &seed})
			assert.NilError(t, err)
			outcome = string(result.Verdict())
			for _, stream := range result.Streams {
				for _, f := range stream.Faults {
					outcome += fmt.Sprintf(" %s%v", f.Kind, f.Nodes)
				}
			}
			assert.Equal(t, result.Verdict(), check.Pass, "%s", result.Text())
		})
	}
}

func (s correctStack) newSeededPlan(t *testing.T, seed uint64, healthChecks bool) drill.Plan {
	t.Helper()
	plan := s.newPlan(t)
	if !healthChecks {
		plan.Files = append(plan.Files, writeOverlay(t, s.services, "{ healthcheck: { disable: true } }"))
	}
	for _, index := range rand.New(rand.NewPCG(seed, 0)).Perm(len(survivableFaults))[:3] {
		plan.Faults = append(plan.Faults, survivableFaults[index])
	}
	plan.Rate, plan.Duration, plan.FaultInterval = 50, 10*time.Second, 4*time.Second
	plan.FaultDuration = fault.DurationRange{Min: time.Second, Max: 5 * time.Second}
	return plan
}
