package scenarios

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/mqchaos/mqchaos/harness"
	"github.com/mqchaos/mqchaos/harness/fault"
)

var (
	mixedFaults  = flag.Int("faults", 0, "how many faults TestEveryFault makes on each topology; 10 is one of each kind")
	soakDuration = flag.Duration("soak", 0, "for how long TestSoak makes faults")
)

// A seeded mix of every kind of fault strikes each topology. It takes minutes,
// so it runs only when asked to, as by `make chaos-mixed`.
func TestEveryFault(t *testing.T) {
	if *mixedFaults == 0 {
		t.Skip("slow: give -faults=N, or run make chaos-mixed")
	}
	// The long partitions and pauses of the default are left to the soak.
	plan := harness.Plan{Count: *mixedFaults, FaultDuration: fault.DurationRange{Min: time.Second, Max: 6 * time.Second}}
	strikeEveryTopology(newSummary(t, fmt.Sprint("chaos-mixed FAULTS=", *mixedFaults)), plan)
}

// The same for a chosen time, beside brokers that outlive all their faults and must level off.
func TestSoak(t *testing.T) {
	if *soakDuration == 0 {
		t.Skip("slow: give -soak=DURATION, or run make soak")
	}
	summary := newSummary(t, fmt.Sprint("soak DURATION=", *soakDuration))
	// Only a power loss can show a missing sync, so it comes twice as often as the rest.
	strikeEveryTopology(summary, harness.Plan{Duration: *soakDuration, Kinds: append(fault.Kinds(), fault.KindPowerLoss)})
	summary.run("levels", func(t *testing.T, row *summaryRow) { levelsOff(t, row, *soakDuration) })
}

func strikeEveryTopology(summary *summary, plan harness.Plan) {
	plan.MaxDown = 2
	for _, topology := range topologies {
		summary.run(topology.name, func(t *testing.T, row *summaryRow) {
			w := topology.start(t, row, fault.Kinds()...)
			w.strike(plan)
			w.judge()
		})
	}
}
