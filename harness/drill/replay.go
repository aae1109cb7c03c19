package drill

import (
	"context"
	"fmt"
	"slices"

	"github.com/mqchaos/mqchaos/harness/check"
	"github.com/mqchaos/mqchaos/harness/internal/chaos"
	"github.com/mqchaos/mqchaos/harness/report"
)

const maxReplays = 1000

// Replays are a run and its repeats.
type Replays struct {
	Original report.Run
	Runs     []report.Run
}

// Replay repeats the faults of the run whose evidence is in dir, in their order
// and at their times, on a fresh stack each time, up to 1,000 times.
// plan is what [Load] gave, with
// any changes. Each repeat's evidence goes into a numbered folder inside options.Dir.
// After an error, the repeats that were finished are still returned.
func Replay(ctx context.Context, dir string, plan Plan, times int, options Options) (r Replays, err error) {
	if times < 1 || times > maxReplays {
		return r, fmt.Errorf("a run can be repeated from 1 to %d times, not %d", maxReplays, times)
	}
	if r.Original, err = report.Load(dir); err != nil {
		return r, err
	}
	if err := plan.refuseMasked(); err != nil {
		return r, err
	}
	options.Seed = &r.Original.Seed
	d, err := prepare(ctx, plan, options)
	if err != nil {
		return r, err
	}
	if !d.Control {
		if d.schedule, err = chaos.Load(dir); err != nil {
			return r, err
		}
	}
	directories, err := d.listReplayDirectories(times)
	if err != nil {
		return r, err
	}
	for len(r.Runs) < times && ctx.Err() == nil {
		d.settings.Dir = directories[len(r.Runs)]
		result, err := d.perform(ctx, options.Watcher)
		if err != nil {
			return r, err
		}
		r.Runs = append(r.Runs, result)
	}
	return r, nil
}

func anomalyClasses(run report.Run) (classes []check.Class) {
	for _, stream := range run.Streams {
		for _, anomaly := range stream.Anomalies {
			if !slices.Contains(classes, anomaly.Class) {
				classes = append(classes, anomaly.Class)
			}
		}
	}
	return classes
}

// CameBack counts the repeats that had an anomaly of a class that the original had.
func (r Replays) CameBack() (count int) {
	original := anomalyClasses(r.Original)
	for _, repeat := range r.Runs {
		if slices.ContainsFunc(anomalyClasses(repeat), func(c check.Class) bool { return slices.Contains(original, c) }) {
			count++
		}
	}
	return count
}

// Count returns how many repeats had the verdict.
func (r Replays) Count(verdict check.Verdict) (count int) {
	for _, repeat := range r.Runs {
		if repeat.Verdict() == verdict {
			count++
		}
	}
	return count
}

// Verdict is the worst of the repeats'.
func (r Replays) Verdict() check.Verdict {
	switch {
	case r.Count(check.Fail) > 0:
		return check.Fail
	case len(r.Runs) > 0 && r.Count(check.Pass) == len(r.Runs):
		return check.Pass
	}
	return check.Inconclusive
}

// String says how often the failure came back.
func (r Replays) String() string {
	tally := fmt.Sprintf("%d failed, %d passed, %d inconclusive", r.Count(check.Fail), r.Count(check.Pass), r.Count(check.Inconclusive))
	if classes := anomalyClasses(r.Original); len(classes) > 0 {
		return fmt.Sprintf("the failure (%s) came back in %d of %d replays: %s", list(classes), r.CameBack(), len(r.Runs), tally)
	}
	return "the original run had no failure; of its replays, " + tally
}
