package chaos_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gotest.tools/v3/assert"

	"github.com/mqchaos/mqchaos/harness/fault"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/internal/folder"
)

var everything = chaos.Plan{Kinds: fault.Kinds(), Targets: []string{"a", "b", "c"}, Count: 200}

func draw(t *testing.T, plan chaos.Plan, seed uint64) chaos.Schedule {
	t.Helper()
	schedule, err := plan.Schedule(seed)
	assert.NilError(t, err)
	return schedule
}

func TestTheSeedFixesTheSchedule(t *testing.T) {
	assert.DeepEqual(t, draw(t, everything, 7), draw(t, everything, 7))
	assert.Assert(t, draw(t, everything, 7).String() != draw(t, everything, 8).String())
}

func TestEveryKindComesEquallyOftenAndACrashFirst(t *testing.T) {
	for seed := range uint64(20) {
		kinds, steps := map[fault.Kind]int{}, draw(t, everything, seed).Steps
		assert.Assert(t, slices.Contains([]fault.Kind{fault.KindKill, fault.KindStop}, steps[0].Fault.Kind))
		for _, step := range steps {
			assert.NilError(t, step.Fault.Validate())
			kinds[step.Fault.Kind]++
		}
		for _, kind := range fault.Kinds() {
			assert.Equal(t, kinds[kind], 20, kind)
		}
	}
}

func TestSomePartitionsAndPausesOutlastFailureDetectors(t *testing.T) {
	for duration, expected := range map[time.Duration]time.Duration{time.Minute: 40 * time.Second, time.Hour: 80 * time.Second} {
		for seed := range uint64(20) {
			steps := draw(t, chaos.Plan{Kinds: fault.Kinds(), Targets: []string{"a"}, Duration: duration}, seed).Steps
			assert.Assert(t, slices.IsSortedFunc(steps, func(a, b chaos.Step) int { return cmp.Compare(a.At, b.At) }))
			for i, kind := range []fault.Kind{fault.KindPartition, fault.KindPause} {
				last := steps[len(steps)-2+i]
				assert.Assert(t, last.Fault.Kind == kind && last.For == expected && last.Required, last)
			}
			assert.Assert(t, steps[0].For < chaos.DefaultInterval*2)
		}
	}
}

func TestFaultDurationBoundsEveryFault(t *testing.T) {
	plan := everything
	plan.FaultDuration = fault.DurationRange{Min: 5 * time.Second, Max: 6 * time.Second}
	for _, step := range draw(t, plan, 1).Steps {
		assert.Assert(t, step.For >= 5*time.Second && step.For <= 6*time.Second && !step.Long, step)
	}
}

func TestADurationBoundsTheStepsButAllowsOne(t *testing.T) {
	for _, duration := range []time.Duration{time.Millisecond, time.Minute} {
		steps := draw(t, chaos.Plan{Kinds: fault.Kinds(), Targets: []string{"a"}, Duration: duration}, 1).Steps
		last := steps[len(steps)-1].At
		assert.Assert(t, last < duration && last+chaos.DefaultInterval*3/2 >= duration)
	}
}

func TestBadPlansAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*chaos.Plan){
		"no kind":            func(p *chaos.Plan) { p.Kinds = nil },
		"no fault is called": func(p *chaos.Plan) { p.Kinds = []fault.Kind{"flood"} },
		"the fault duration": func(p *chaos.Plan) { p.FaultDuration.Min = time.Second },
		"no target":          func(p *chaos.Plan) { p.Targets = nil },
		"count or duration":  func(p *chaos.Plan) { p.Count = 0 },
		"the interval":       func(p *chaos.Plan) { p.Interval = -time.Second },
		"more than 100000":   func(p *chaos.Plan) { p.Count = chaos.MaxSteps + 1 },
	} {
		plan := everything
		spoil(&plan)
		_, err := plan.Schedule(1)
		assert.ErrorContains(t, err, want)
	}
}

func TestASavedScheduleLoadsUnlessItIsBadOrNewer(t *testing.T) {
	dir, schedule := t.TempDir(), draw(t, everything, 1)
	assert.NilError(t, schedule.Save(dir))
	loaded, err := chaos.Load(dir)
	assert.NilError(t, err)
	assert.DeepEqual(t, loaded, schedule)

	for content, want := range map[string]string{
		`{"version": 2, "steps": "reshaped"}`:                     "has version 2",
		`{"version": 1, "steps": [`:                               "unexpected end",
		`{"version": 1, "steps": [{"fault": {"kind": "flood"}}]}`: `step 1: no fault is called "flood"`,
	} {
		assert.NilError(t, os.WriteFile(filepath.Join(dir, folder.Faults), []byte(content), 0o600))
		_, err := chaos.Load(dir)
		assert.ErrorContains(t, err, want)
	}
}
