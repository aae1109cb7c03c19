package check_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/check"
)

var seeds = flag.Uint64("seeds", 100, "how many runs of a correct broker to simulate; a tenth as many for each defect")

func (s *simulation) judge(t *testing.T, consumers int) check.Result {
	t.Helper()
	assert.NilError(t, s.out.Close())
	promises := []check.Promise{check.NoDuplicates(), check.MaxOutage(time.Second), check.NoFaults()}
	if consumers == 1 {
		promises = append(promises, check.InOrder())
	}
	result, err := check.Judge(&s.file, "orders", promises...)
	assert.NilError(t, err)
	return result
}

func TestACorrectBrokerRaisesNoAlarm(t *testing.T) {
	var faults, retries, redelivered, refused int
	for seed := range *seeds {
		consumers := 1 + int(seed%3)
		result := simulate(seed, consumers, "").judge(t, consumers)
		assert.Equal(t, result.Verdict, check.Pass, "seed %d: %+v %v", seed, result.Anomalies, result.Inconclusive)
		faults += len(result.Faults)
		retries += result.Counts.Retries
		redelivered += result.Counts.Redelivered
		refused += result.Counts.Refused
	}
	assert.Assert(t, min(faults, retries, redelivered, refused) > int(*seeds), "the simulation is too gentle to prove anything")
}

func TestEveryDefectIsCaughtAndNamed(t *testing.T) {
	for _, defect := range []check.Class{
		check.Lost, check.Phantom, check.Corrupt, check.RefusedDelivered, check.Duplicate,
		check.Reordered, check.Outage, check.SplitBrain, check.TornTransaction,
	} {
		t.Run(string(defect), func(t *testing.T) {
			injected := 0
			for seed := range max(*seeds/10, 10) {
				consumers := 1 + int(seed%3)
				if defect == check.Reordered {
					consumers = 1
				}
				s := simulate(seed, consumers, defect)
				if !s.injected {
					continue // its traffic had no occasion for this defect
				}
				injected++
				result := s.judge(t, consumers)
				assert.Assert(t, result.Count(defect) > 0, "seed %d: %s", seed, outcome(result))
				assert.Assert(t, s.victim == 0 || slices.Contains(result.IDs(defect), s.victim), "seed %d: %s", seed, outcome(result))
				for _, a := range result.Anomalies {
					assert.Assert(t, a.Class == defect || a.Class == check.Lost && defect == check.TornTransaction, "seed %d: %s", seed, a.Summary)
				}
			}
			assert.Assert(t, injected > 0)
		})
	}
}
